# Writes recorded.json. Run it from this folder, with jsonlite installed.
library(jsonlite)
set.seed(7)
n <- 260
d <- data.frame(x = round(rgamma(n, 3), 3), z = round(rnorm(n, 50, 9)), w = round(runif(n, 0.5, 3), 1))
d$y <- round(sin(d$x) + ((d$z - 50) / 12)^2 + rnorm(n, 0, 0.4), 3)
new <- data.frame(x = c(-1, 0.7, 2.5, 6, 14), z = c(20, 44.5, 50, 61, 85))

spline <- function(x, weighted, ...) {
  tight <- list(tol = 1e-9, eps = 1e-12)
  m <- suppressWarnings(smooth.spline(d[[x]], d$y, if (weighted) d$w, ..., control.spar = tight))
  list(x = x, weighted = weighted, options = list(...), predict = predict(m, new[[x]])$y,
       figures = c(m$df, m$spar, m$lambda, m$cv.crit), printed = capture.output(m)[-(1:3)])
}
local <- function(formula, weighted = FALSE, ...) {
  d$u <- if (weighted) d$w else 1
  m <- loess(as.formula(formula), d, u, surface = "direct", statistics = "exact", ...)
  p <- predict(m, new, se = TRUE)
  list(formula = formula, weighted = weighted, options = list(...), predict = unname(p$fit),
       se = unname(p$se.fit), fitted = unname(fitted(m)), figures = c(m$trace.hat, m$enp, m$s, p$df))
}
write_json(list(
  data = d, new = new,
  splines = list(spline("x", FALSE, cv = FALSE), spline("x", TRUE, df = 7.5), spline("z", TRUE, cv = FALSE),
                 spline("z", FALSE, cv = TRUE), spline("x", TRUE, cv = TRUE)),
  locals = list(local("y ~ x", span = 0.75), local("y ~ z", span = 0.3, degree = 1),
                local("y ~ x", span = 1.8), local("y ~ x", span = 0.1, degree = 0),
                local("y ~ x + z", span = 0.4), local("y ~ x * z", degree = 1),
                local("y ~ x", TRUE, span = 0.5), local("y ~ x + z", TRUE, span = 0.5))
), "recorded.json", digits = I(12), auto_unbox = TRUE, dataframe = "columns")
