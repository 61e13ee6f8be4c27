# Writes recorded.json. Run it from this folder, with jsonlite installed.
library(jsonlite)
suppressMessages(library(gam))
set.seed(11)
n <- 300
d <- data.frame(x = round(runif(n, 0, 6), 2), g = sample(c("a", "b", "c"), n, TRUE), w = sample(4, n, TRUE))
d$z <- round(d$x + rnorm(n, 20, 2))
eta <- sin(d$x) + ((d$z - 23) / 5)^2 + (d$g == "b") / 2
d <- transform(d, y = round(eta + rnorm(n, 0, 0.5), 3), count = rpois(n, w * exp(eta / 2)),
               won = rbinom(n, w, plogis(eta - 0.5)), size = round(rgamma(n, 5, 5 / exp(eta)), 3))
new <- data.frame(x = c(0.5, 3.333, 5.5), z = c(19, 22.5, 27), g = c("a", "b", "c"), w = 1)

fit <- function(formula, family = "gaussian", weighted = FALSE) {
  d$u <- if (weighted) d$w else 1
  control <- gam.control(1e-10, 1e-10, 200, 200)
  m <- gam(as.formula(formula), eval(parse(text = family)), d, u, control = control)
  s <- summary(m)
  # The package's null deviance leaves out the offset, and its AIC miscounts a cbind response.
  if (grepl("offset", formula)) m$null.deviance <- deviance(glm(count ~ offset(log(w)), poisson, d))
  if (grepl("cbind", formula)) {
    m$aic <- 2 * (n - m$df.residual - sum(dbinom(d$won, d$w, fitted(m), log = TRUE)))
  }
  list(formula = formula, family = family, weighted = weighted, coef = as.list(coef(m)),
       figures = c(m$deviance, m$null.deviance, m$df.residual, s$dispersion), aic = m$aic,
       fitted = unname(fitted(m)), predict = as.vector(predict(m, new)),
       se = as.vector(predict(m, se.fit = TRUE)$se.fit), pearson = unname(residuals(m, "pearson")),
       squares = s$parametric.anova[["Sum Sq"]], statistics = as.vector(na.omit(s$anova[[2]])))
}
small <- gam(y ~ z + s(x, 5), data = d)
write_json(list(
  data = d, new = new,
  fits = list(fit("y ~ s(x, 5)"), fit("y ~ s(x, 5) + s(z, df = 3) + g"),
              fit("y ~ g + s(x, 2.5) + s(log(z), 4)", weighted = TRUE),
              fit("count ~ s(x, 4) + s(z, 3) + offset(log(w))", "poisson"),
              fit("count ~ s(x, 4) + g", "quasipoisson"),
              fit("cbind(won, w - won) ~ s(x, 4) + z", "binomial(link = 'probit')"),
              fit("size ~ s(x, 4) + s(z, 3)", "Gamma(link = 'log')")),
  anova = unname(unlist(anova(small, gam(y ~ s(z, 3) + s(x, 5), data = d), test = "F")[2, ]))
), "recorded.json", digits = I(10), auto_unbox = TRUE, dataframe = "columns")
