# Records fixest's and AER's answers. From the root: Rscript tests/kinds/panels/record.R
suppressMessages({library(fixest); library(AER); library(jsonlite)})
source("tests/readable_json.R")
setFixest_notes(FALSE)
set.seed(26)
d <- expand.grid(year = 1:6, id = 1:30)
d <- d[runif(nrow(d)) < 0.85 & (d$id > 2 | d$year == d$id), ]  # with singletons
n <- nrow(d)
d$state <- (d$id - 1) %/% 3
d$firm <- sample(9, n, TRUE)
d$treated <- d$id %% 2
d$g <- sample(c("a", "b", "c"), n, TRUE)
d$wt <- round(runif(n, 0.5, 3), 2)
for (name in c("w", "z1", "z2", "z3", "u")) d[[name]] <- round(rnorm(n), 3)
d$x <- round(d$z1 + d$z2 + d$u + d$id / 10 + rnorm(n), 3)
d$x2 <- round(d$z3 - d$z2 + d$u + rnorm(n), 3)
d$y <- round(d$x - d$w + d$u + sin(d$id) + d$year / 3 + rnorm(n) * d$wt, 3)

panel <- function(formula, weights = NULL, exact = FALSE) {
  fit <- feols(as.formula(formula), d, weights = if (is.null(weights)) d$wt^0 else d$wt, fixef.tol = 1e-11)
  # With K.exact, fixest also counts the effects that are nested in the clusters.
  rule <- function(kind) ssc(K.exact = exact && is.character(kind))
  kinds <- list(iid = "iid", HC1 = "hetero")
  kinds <- c(kinds, id = ~id, state = ~state, "state + firm" = ~state + firm)
  list(
    formula = formula, weights = weights, names = I(names(coef(fit))), coef = I(unname(coef(fit))),
    se = lapply(kinds, function(kind) I(as.vector(se(fit, vcov = kind, ssc = rule(kind))))),
    nobs = nobs(fit), residuals = head(resid(fit), 5)
  )
}
instrumented <- function(formula, weights = NULL) {
  fit <- if (is.null(weights)) ivreg(as.formula(formula), data = d)
  else do.call(ivreg, list(as.formula(formula), data = d, weights = d$wt))
  tests <- function(...) unname(summary(fit, diagnostics = TRUE, ...)$diagnostics[, 3])
  list(
    formula = formula, weights = weights, coef = unname(coef(fit)), vcov = unname(vcov(fit)),
    HC1 = unname(sandwich(fit, adjust = TRUE)), r_squared = summary(fit)$r.squared,
    clustered = unname(vcovCL(fit, cluster = d$id, type = "HC1")), tests = tests(),
    robust_tests = tests(vcov. = function(m) sandwich(m, adjust = TRUE))
  )
}
event <- feols(y ~ w + i(year, treated, ref = 4) | id + year, d, cluster = ~id, fixef.tol = 1e-11)
recorded <- list(
  data = as.list(d),
  feols = list(
    panel("y ~ x + g"), panel("y ~ x + w | id"), panel("y ~ x * g | id + year", "wt"),
    panel("y ~ x | year + id + firm"), panel("y ~ x | id + year^treated", exact = TRUE),
    panel("y ~ i(year, treated, ref = 4) | id + year"), panel("y ~ i(g) + i(g, w) | id"),
    panel("y ~ 0 + i(g) + x"), panel("y ~ i(year, ref = c(1, 2)) | id"),
    panel("y ~ w | x ~ z1"), panel("y ~ w | id + year | x + x2 ~ z1 + z2 + z3", "wt"),
    panel("y ~ 1 | id | x ~ z1 + g")
  ),
  ivreg = list(
    instrumented("y ~ x + w | z1 + z2 + w"), instrumented("y ~ x + x2 + g | g + z1 + z2 + z3"),
    instrumented("y ~ x * w | z1 * w"), instrumented("y ~ x + w | . - x + z1 + z2", "wt")
  ),
  event = list(
    fixef = lapply(fixef(event), unname), leads = wald(event, "year::[1-3]", print = FALSE)[1:2],
    r_squared = unname(r2(event, c("r2", "ar2", "wr2"))), loglik = as.numeric(logLik(event))
  )
)
json <- toJSON(recorded, digits = 12, auto_unbox = TRUE, null = "null", na = "null")
write_readable(json, "tests/kinds/panels/recorded.json")
