# Writes recorded.json. Run it from the top of the repository:
#   Rscript tests/diagnostics/record.R
suppressMessages({
  library(broom)
  library(car)
  library(lmtest)
})

set.seed(7)
n <- 18
small <- data.frame(
  x = round(runif(n, 1, 5), 2), z = round(rnorm(n), 2), g = rep(c("a", "b", "c"), 6),
  w = round(runif(n, 0.5, 3), 1), o = round(runif(n), 2), k = rpois(n, 4), m = rpois(n, 3) + 1
)
small <- transform(
  small, y = round(exp(0.4 * x + rnorm(n, sd = 0.3)), 2), twice = 2 * x, w0 = replace(w, c(2, 9), 0),
  gappy = replace(z, c(3, 5), NA), lone = c(1, rep(0, n - 1)), b = rbinom(n, 1, 0.5)
)
frames <- list(
  small = small, Auto = read.csv("data/Auto.csv"), Carseats = read.csv("data/Carseats.csv")
)

case <- function(formula, data = "small", ...) list(formula = formula, data = data, options = list(...))
cases <- list(
  plain = case("y ~ x + z + g"),
  weighted = case("y ~ x + z", weights = "w"),
  zero_weights = case("y ~ x + z", weights = "w0"),
  aliased = case("y ~ x + twice + z"),
  no_intercept = case("y ~ 0 + x + z"),
  intercept_only = case("y ~ 1"),
  offset = case("y ~ x + z + offset(o)"),
  omitted = case("y ~ x + gappy"),
  excluded = case("y ~ x + gappy", na_action = "exclude"),
  full_leverage = case("y ~ x + lone"),
  auto = case("mpg ~ horsepower + weight", "Auto"),
  auto_below_100 = case("mpg ~ horsepower", "Auto", subset = "year < 73"),
  carseats = case("Sales ~ Price * US + ShelveLoc", "Carseats", weights = "Age"),
  logit = case("b ~ x + z", family = "binomial"),
  trials = case("cbind(k, m) ~ x + g", family = "binomial", link = "probit"),
  poisson = case("k ~ x + twice + offset(o)", family = "poisson", weights = "w0"),
  quasi = case("k ~ x + gappy", family = "quasipoisson", na_action = "exclude"),
  gamma = case("y ~ x + z", family = "Gamma", link = "log", weights = "w")
)

fitted_case <- function(case) {
  options <- case$options
  arguments <- c(
    list(as.formula(case$formula), data = frames[[case$data]]),
    lapply(options[intersect(names(options), c("weights", "subset"))], str2lang),
    if (!is.null(options$na_action)) list(na.action = na.exclude)
  )
  if (is.null(options$family)) return(do.call(lm, arguments))
  family <- do.call(options$family, as.list(options$link))
  do.call(glm, c(arguments, list(family = family)))
}

# lmtest and MASS ignore or mishandle weights and offsets, so they get the equivalent plain fit.
unweighted <- function(fit) {
  frame <- model.frame(fit)
  w <- if (is.null(model.weights(frame))) rep(1, nrow(frame)) else model.weights(frame)
  y <- model.response(frame) - if (is.null(model.offset(frame))) 0 else model.offset(frame)
  X <- model.matrix(fit)[w > 0, !is.na(coef(fit)), drop = FALSE]
  rownames(X) <- NULL
  list(X = X, y = unname(y[w > 0]), w = w[w > 0], root = sqrt(w[w > 0]))
}

tests_of <- function(fit) with(unweighted(fit), {
  plain <- lm(I(root * y) ~ 0 + I(root * X))
  figures <- function(test) unname(c(test$statistic, test$p.value))
  result <- list(dwtest = figures(dwtest(plain)), shapiro_test = figures(shapiro.test(resid(plain))))
  if (ncol(X) > 1) {
    slopes <- X[, colnames(X) != "(Intercept)"]
    result$bptest <- figures(bptest(plain, ~slopes, data = list(slopes = slopes)))
    base <- lm(y ~ 0 + X, weights = w)
    powers <- lm(y ~ 0 + X + I(fitted(base)^2) + I(fitted(base)^3), weights = w)
    result$reset_test <- unlist(anova(base, powers)[2, c("F", "Pr(>F)")], use.names = FALSE)
  }
  result
})

boxcox_of <- function(fit) {
  fine <- MASS::boxcox(fit, lambda = seq(-2, 2, 1e-4), plotit = FALSE)
  list(
    profile = MASS::boxcox(fit, lambda = c(-1, 0, 0.5), plotit = FALSE)$y,
    best = fine$x[which.max(fine$y)],
    interval = range(fine$x[fine$y > max(fine$y) - qchisq(0.95, 1) / 2])
  )
}

record <- function(case) {
  fit <- fitted_case(case)
  outliers <- outlierTest(fit)
  first <- function(values) unname(head(values, 6))
  case$rows <- as.integer(first(names(hatvalues(fit)))) - 1
  case$measures <- list(
    hatvalues = first(hatvalues(fit)), rstandard = first(rstandard(fit)),
    rstudent = first(rstudent(fit)), cooks_distance = first(cooks.distance(fit)),
    dffits = first(dffits(fit)), dfbetas = first(dfbetas(fit))
  )
  case$outliers <- list(
    rows = I(as.integer(names(outliers$rstudent)) - 1),
    values = unname(cbind(outliers$rstudent, outliers$p, pmin(outliers$bonf.p, 1)))
  )
  case$glance <- as.list(glance(fit))
  if (!inherits(fit, "glm")) case$tests <- tests_of(fit)
  case
}

broom_of <- function(fit) {
  tidied <- suppressMessages(tidy(fit, conf.int = TRUE, conf.level = 0.9, exponentiate = TRUE))
  methods <- c(holm = "holm", bonferroni = "bonferroni", BH = "BH")
  list(
    tidy = as.list(tidied), augment = as.list(head(augment(fit), 3)),
    adjusted = lapply(methods, function(method) p.adjust(tidied$p.value, method))
  )
}

fits <- lapply(cases, fitted_case)
printed <- function(result) capture.output(print(result))
recorded <- list(
  small = small,
  cases = lapply(cases, record),
  boxcox = lapply(fits[c("plain", "aliased", "no_intercept", "omitted", "auto")], boxcox_of),
  broom = lapply(fits[c("plain", "aliased", "gamma")], broom_of),
  printed = list(
    bptest = printed(bptest(fits$plain)), reset_test = printed(resettest(fits$plain)),
    dwtest = printed(dwtest(fits$plain)), outlier_test = printed(outlierTest(fits$auto))
  ),
  alternatives = sapply(c("less", "two.sided"), simplify = FALSE, function(alternative) {
    dwtest(fits$plain, alternative = alternative)$p.value
  })
)
json <- jsonlite::toJSON(
  recorded, dataframe = "columns", auto_unbox = TRUE, digits = I(10), na = "null"
)
source("tests/readable_json.R")
write_readable(json, "tests/diagnostics/recorded.json")
