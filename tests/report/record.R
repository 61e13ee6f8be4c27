# Record what R prints, with the numbers behind it, for test_against_r.py.
#
#   Rscript tests/report/record.R                        rewrites recorded.json
#   Rscript tests/report/record.R many.json      500 2   500 rounds from seed 2
#
# Needs the R packages car, lmtest and jsonlite.

given <- commandArgs(trailingOnly = TRUE)
settings <- replace(c("tests/report/recorded.json", "10", "1"), seq_along(given), given)
set.seed(as.integer(settings[3]))
options(useFancyQuotes = FALSE, warn = -1)
cases <- list()

# Doubles travel as text, so that every bit, NaN and Inf survive JSON.
exact <- function(x) I(sub("^NA$", "NaN", sprintf("%.17g", as.double(x))))
number <- function(x) list(number = exact(x))
series <- function(x) list(series = exact(x), index = I(as.character(names(x))))
frame <- function(x) {
  columns <- lapply(seq_len(ncol(x)), function(j) {
    if (is.double(x[, j])) list(doubles = exact(x[, j])) else I(unname(x[, j]))
  })
  list(frame = columns, index = I(as.character(rownames(x))), columns = I(colnames(x)))
}

shown <- function(x, width = 10000, ...) {
  old <- options(width = width)
  on.exit(options(old))
  gsub("^\n+|\n+$", "", paste(capture.output(print(x, ...)), collapse = "\n"))
}
record <- function(kind, text, ...) {
  cases[[length(cases) + 1]] <<- list(kind = kind, text = text, arguments = list(...))
}
call_of <- function(fit) paste(deparse(fit$call), collapse = "\n")
pick <- function(...) sample(list(...), 1)[[1]]

# Values of any size, often with few digits, so that ties and carries are common. None are planted
# at extreme sizes, where powers of ten are inexact and R breaks a tie by its rounding error.
awkward <- function(n) {
  x <- rnorm(n) * 10^(pick(0, 0, runif(1, -8, 8), runif(1, -120, 120)) + rnorm(n, 0, pick(0, 1, 3)))
  nines <- 10^round(log10(abs(x))) * (1 - 5 / 10^sample(8, n, TRUE))
  x <- ifelse(abs(log10(abs(x))) < 12, pick(x, signif(x, sample(6, n, TRUE)), nines), x)
  ifelse(runif(n) < 0.08, sample(c(0, NA, 1, 1e5), n, TRUE), x)
}
p_values <- function(n) {
  edges <- c(0, 1, 0.1, 0.05, 0.01, 0.001, 1e-4, 9.9996e-5, 0.099999, 2.2e-16, 2.3e-16, 1e-5)
  ifelse(runif(n) < 0.3, sample(edges, n, TRUE), runif(n)^pick(1, 5, 20, 60))
}

record_anova <- function(table) {
  heading <- sub("^\n", "", paste(attr(table, "heading"), collapse = "\n"))
  record("table", shown(table), data = frame(table), heading = heading, style = "anova")
}

record_made_up <- function() {
  n <- sample(6, 1)
  digits <- sample(7, 1)
  x <- c(awkward(n), if (runif(1) < 0.1) pick(Inf, -Inf))
  record("column", I(format(x, digits = digits)), values = series(x), digits = digits)
  p <- p_values(n)
  record("p_values", I(format.pval(p, digits = digits)), values = series(p), digits = digits)

  x <- awkward(sample(12, 1))
  names(x) <- strrep(letters[seq_along(x)], sample(14, length(x), TRUE))
  record("vector", shown(x, 80), values = series(x))
  x <- matrix(awkward(2 * n), n, dimnames = list(month.name[1:n], c("2.5 %", "97.5 %")))
  record("table", shown(x), data = frame(x), style = "matrix")
  x <- data.frame(
    term = sample(c(month.name, NA), n), n = rpois(n, 50), kept = runif(n) < 0.5, x = awkward(n)
  )
  record("table", shown(x), data = frame(x), style = "frame")

  x <- cbind(awkward(n), abs(awkward(n)), awkward(n), p_values(n))
  x[is.na(x)] <- NaN
  x[is.na(x[, 1]), ] <- NA
  dimnames(x) <- list(letters[1:n], c("Estimate", "Std. Error", "t value", "Pr(>|t|)"))
  text <- paste(capture.output(printCoefmat(x, digits = 4)), collapse = "\n")
  if (all(nchar(strsplit(text, "\n")[[1]]) < 80)) {
    record("table", text, data = frame(x), style = "coefficients")
  }

  columns <- pick(
    c("Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)"),
    c("Res.Df", "RSS", "Df", "Sum of Sq", "F", "Pr(>F)"),
    c("Df", "Deviance", "Resid. Df", "Resid. Dev", "Pr(>Chi)"),
    c("Df", "Deviance", "AIC", "scaled dev.", "Pr(>Chi)"),
    c("LR Chisq", "Df", "Pr(>Chisq)"),
    c("Res.Df", "Df", "Chisq", "Pr(>Chisq)"),
    c("Df", "Sum of Sq", "RSS", "Cp"),
    c("Df", "Sum of Sq", "RSS", "AIC")
  )
  x <- lapply(setNames(nm = columns), function(name) {
    if (startsWith(name, "Pr(")) return(ifelse(runif(n) < 0.2, NA_real_, p_values(n)))
    if (endsWith(name, "Df")) round(10^runif(n, 0, pick(1, 7))) else as.double(awkward(n))
  })
  record_anova(structure(data.frame(x, check.names = FALSE), class = c("anova", "data.frame")))
}

simulated <- function(n) {
  size <- function() 10^pick(0, 0, runif(1, -3, 3), runif(1, -9, 9))
  d <- data.frame(x = rnorm(n), z = rnorm(n), g = rep_len(c("a", "b", "c"), n), w = runif(n))
  d$eta <- pick(0, 0.3, 1) * d$x + pick(0, 0.5) * (d$g == "b")
  d$y <- size() * (pick(0, 1, 1000) + d$eta + rnorm(n) * pick(1, 1, 0.1, 1e-4))
  d$x <- d$x * size()
  d$twice <- 2 * d$x
  d$z[seq_len(if (n > 10) pick(0, 0, 1, 3) else 0)] <- NA
  d
}

all_coefficients <- function(fit) {
  table <- coef(summary(fit))
  full <- matrix(NA_real_, length(coef(fit)), 4, dimnames = list(names(coef(fit)), colnames(table)))
  full[rownames(table), ] <- table
  frame(full)
}

record_lm <- function(fit) {
  s <- summary(fit)
  f <- s$fstatistic
  record("lm_parts", shown(fit, 80), call = call_of(fit), coefficients = series(coef(fit)))
  record(
    "lm_summary_parts", shown(s, 80),
    call = call_of(fit), residuals = series(s$residuals), weighted = !is.null(fit$weights),
    coefficients = all_coefficients(fit), sigma = number(s$sigma), df_residual = fit$df.residual,
    n_missing = length(fit$na.action), r_squared = number(s$r.squared),
    adj_r_squared = number(s$adj.r.squared), fstatistic = if (!is.null(f)) series(f),
    p_value = number(if (is.null(f)) NA else pf(f[1], f[2], f[3], lower.tail = FALSE))
  )
}

record_glm <- function(fit) {
  shared <- list(
    call = call_of(fit), df_null = fit$df.null, df_residual = fit$df.residual,
    n_missing = length(fit$na.action), null_deviance = number(fit$null.deviance),
    deviance = number(fit$deviance), aic = number(fit$aic)
  )
  do.call(record, c(list("glm_parts", shown(fit, 80), coefficients = series(coef(fit))), shared))
  do.call(record, c(shared, list(
    kind = "glm_summary_parts", text = shown(summary(fit)), coefficients = all_coefficients(fit),
    family = fit$family$family, dispersion = number(summary(fit)$dispersion), iterations = fit$iter
  )))
}

record_test <- function(test) {
  record(
    "htest_parts", shown(test, 80),
    title = test$method, data_name = test$data.name, statistic_name = names(test$statistic),
    statistic = number(test$statistic), parameters = series(test$parameter),
    p_value = number(test$p.value), alternative = paste0("", test$alternative)
  )
}

record_fits <- function() {
  d <<- simulated(pick(3, 6, 9, 14, 25))
  model <- pick(y ~ x, y ~ x + z, y ~ x + twice + z, y ~ x * g, y ~ 0 + x + z, y ~ 1, y ~ 0)
  record_lm(eval(pick(bquote(lm(.(model), d)), bquote(lm(.(model), d, weights = w)))))

  d <<- simulated(pick(20, 200, 2000))
  family <- pick("binomial", "poisson", "quasipoisson", "gaussian", "Gamma")
  d$r <<- switch(family,
    binomial = rbinom(nrow(d), 1, plogis(d$eta)),
    gaussian = d$y,
    Gamma = rgamma(nrow(d), 20) * 10^runif(1, -4, 4),
    rpois(nrow(d), exp(d$eta + pick(0, 5)))
  )
  model <- pick(r ~ x + z + g, r ~ x + twice + z, r ~ 1)
  record_glm(eval(bquote(glm(.(model), .(as.name(family)), d))))

  d <<- na.omit(d)
  small <- lm(y ~ x, d)
  large <- lm(y ~ x + z + g, d)
  general <- glm(r ~ x + z + g, family, d)
  tables <- expression(
    anova(large), anova(small, large), anova(large, small), car::Anova(large, type = pick(2, 3)),
    drop1(large, test = pick("F", "none")), add1(small, ~ . + z + g, test = "F"),
    car::linearHypothesis(large, c("x = 0", "z = gb"), white.adjust = pick(TRUE, FALSE)),
    lmtest::waldtest(small, large, test = pick("F", "Chisq")),
    anova(general), anova(update(general, ~x), general),
    car::Anova(general, test.statistic = pick("LR", "Wald", "F")),
    drop1(general, test = pick("LRT", "F", "none")), add1(general, ~ . + x:g, test = "LRT")
  )
  # car refuses some badly scaled fits.
  for (table in sample(tables, 5)) try(record_anova(eval(table)), silent = TRUE)
  tests <- expression(
    lmtest::bptest(large), lmtest::dwtest(small), lmtest::resettest(large), shapiro.test(d$y)
  )
  try(record_test(eval(sample(tests, 1)[[1]])), silent = TRUE)
}

for (round in seq_len(as.integer(settings[2]))) {
  for (again in 1:2) record_made_up()
  record_fits()
}

few <- data.frame(x = c(1, 2, 4, 7, NA), y = c(2, 1, 5, 6, 3), b = c(0, 1, 0, 1, 1))
record_lm(lm(y ~ x + I(2 * x), few[1:2, ]))
record_lm(lm(y ~ 0 + I(0 * x), few))
record_lm(lm(y ~ 0, few))
record_lm(lm(mpg ~ ., mtcars))
no_gain <- data.frame(Df = c(NA, 1), F = c(NA, 0), `Pr(>F)` = c(NA, 1), check.names = FALSE)
record_anova(structure(no_gain, class = c("anova", "data.frame")))
record_glm(glm(b ~ 0, binomial, few))
record_glm(glm(y ~ x, gaussian, few[1:2, ]))

lines <- vapply(cases, jsonlite::toJSON, "", auto_unbox = TRUE, null = "null", na = "null")
source("tests/readable_json.R")
write_readable(c("[", paste(lines, collapse = ",\n"), "]"), settings[1])
