# Record what the package survival gives, for test_survival_against_r.py.
#
#   Rscript tests/kinds/survival/record.R
#
# Needs the R packages survival and jsonlite.

library(survival)
source("tests/readable_json.R")
set.seed(11)
n <- 70
d <- data.frame(
  x = round(rnorm(n), 2), z = rbinom(n, 1, 0.4), g = sample(c("a", "b", "c"), n, TRUE),
  s = sample(1:2, n, TRUE), id = sample(25, n, TRUE), count = 1.0 * sample(3, n, TRUE),
  w = round(runif(n, 0.3, 2), 2), o = round(runif(n), 1)
)
d$time <- ceiling(12 * rexp(n, exp(0.6 * d$x - 0.5 * d$z)))
d$status <- rbinom(n, 1, 0.75)
d$start <- floor(d$time * runif(n) * rbinom(n, 1, 0.5))
times <- c(2, 5, 12)

curves <- function(fit) {
  found <- summary(fit, times = times)
  with(found, cbind(c(surv), c(std.err), c(lower), c(upper)))
}
fitted_with <- function(name, formula, options) {
  eval(as.call(c(as.name(name), as.formula(formula), data = quote(d), lapply(options, function(x) {
    if (x %in% names(d)) as.name(x) else x
  }))))
}

cox <- function(formula, ...) {
  options <- list(...)
  m <- fitted_with("coxph", formula, c(options, eps = 1e-11, toler.chol = 1e-13))
  s <- summary(m)
  zph <- function(transform) cox.zph(m, transform)$table
  kinds <- c("martingale", "deviance", "score", "schoenfeld", "dfbeta")
  list(formula = formula, options = options, expected = c(
    list(
      coefficients = coef(s), loglik = m$loglik[2], bic = BIC(m),
      tests = c(s$logtest[[1]], m$wald.test, s$sctest[[1]], m$rscore),
      concordance = unname(s$concordance),
      km = zph("km"), rank = zph("rank"), log = zph("log"),
      lp = cbind(predict(m, d[1:4, ]), predict(m, d[1:4, ], se.fit = TRUE)$se.fit),
      sample = unname(predict(m, d[1:4, ], reference = "sample")),
      curve = curves(survfit(m, d[2, ]))
    ),
    sapply(kinds, function(type) unname(head(residuals(m, type), 8)), simplify = FALSE)
  ))
}

km <- function(formula, ...) {
  fit <- fitted_with("survfit", formula, list(...))
  table <- rbind(summary(fit)$table)
  list(formula = formula, options = list(...), expected = list(
    curves = curves(fit), events = summary(fit, times = times)$n.event,
    at_risk = summary(fit)$n.risk, median = unname(table[, ncol(table) - 2:0, drop = FALSE])
  ))
}

log_rank <- function(formula, ...) {
  test <- fitted_with("survdiff", formula, list(...))
  list(formula = formula, options = list(...), expected = list(
    statistic = test$chisq, p_value = test$pvalue, expected = rowSums(cbind(test$exp))
  ))
}

printed <- capture.output(summary(coxph(Surv(time, status) ~ x + g, d, cluster = id)))
record <- list(
  data = d,
  cox = list(
    cox("Surv(time, status) ~ x + z + g"),
    cox("Surv(time, status) ~ x * z", ties = "breslow", weights = "count"),
    cox("Surv(time, status) ~ x + z", weights = "count"),
    cox("Surv(time, status) ~ x + g", weights = "w"),
    cox("Surv(time, status) ~ x + z + offset(o)"),
    cox("Surv(time, status) ~ x + z + strata(s)", cluster = "id"),
    cox("Surv(time, status) ~ z + x * strata(s)"),
    cox("Surv(start, time, status) ~ x + z + cluster(id)"),
    cox("Surv(start, time, status) ~ x + z + strata(g)", weights = "w", cluster = "id"),
    cox("Surv(start, time, status) ~ x + z + strata(s, g)", ties = "breslow")
  ),
  km = list(
    km("Surv(time, status) ~ g"),
    km("Surv(time, status) ~ z + s", conf.type = "log-log"),
    km("Surv(time) ~ 1", conf.type = "plain"),
    km("Surv(time, status) ~ z", weights = "count"),
    km("Surv(time, status) ~ z", weights = "w"),
    km("Surv(start, time, status) ~ strata(s)")
  ),
  log_rank = list(
    log_rank("Surv(time, status) ~ g"),
    log_rank("Surv(time, status) ~ z + s", rho = 1),
    log_rank("Surv(time, status) ~ g + strata(s)", rho = 0.5)
  ),
  printed = gsub("[\u2018\u2019]", "'", printed[grep("^  n=", printed):grep("^Score", printed)])
)
json <- jsonlite::toJSON(record, dataframe = "columns", digits = 10, auto_unbox = TRUE, na = "null")
write_readable(json, "tests/kinds/survival/recorded.json")
