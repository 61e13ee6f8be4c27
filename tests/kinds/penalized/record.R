# Record glmnet's paths, cross-validations and printouts, for test_against_glmnet.py.
#
#   Rscript tests/kinds/penalized/record.R
#
# Needs the R packages glmnet (5.0) and jsonlite. Unless a case has `thresh`, glmnet is run until
# it has converged.

source("tests/readable_json.R")
options(warn = -1)

case <- function(formula, data, rows, family = "gaussian", alpha = 1, standardize = TRUE,
                 weights = NULL, offset = NULL, lambdas = NULL, folds = 5,
                 penalty_factor = NULL, thresh = NULL,
                 cost = if (family == "gaussian") "mse" else "deviance") {
  given <- as.list(environment())
  d <- head(na.omit(read.csv(sprintf("data/%s.csv", data), stringsAsFactors = TRUE)), rows)
  frame <- model.frame(as.formula(formula), d)
  intercept <- attr(terms(frame), "intercept") == 1
  x <- model.matrix(terms(frame), frame)
  if (intercept) x <- x[, -1]
  y <- model.response(frame)
  if (is.matrix(y)) y <- y[, 2:1]  # glmnet has the failures first
  column <- function(text) if (!is.null(text)) eval(str2lang(text), d)
  set.seed(1)
  cv <- glmnet::cv.glmnet(
    x, y, family = family, alpha = alpha, standardize = standardize, intercept = intercept,
    weights = column(weights), offset = column(offset), lambda = lambdas, nfolds = folds,
    type.measure = cost, penalty.factor = penalty_factor %||% rep(1, ncol(x)),
    control = list(thresh = thresh %||% 1e-18, maxit = 1e7)
  )
  fit <- cv$glmnet.fit
  at <- unique(round(seq(1, length(fit$lambda), length.out = 6)))
  s <- fit$lambda[3] * c(10, 0.77)
  rows_at <- function(...) unname(t(as.matrix(coef(fit, ...))))[, c(intercept, rep(TRUE, ncol(x)))]
  after_call <- function(object) {
    lines <- capture.output(print(object))
    lines[-seq_len(which(lines == "")[2])]
  }
  list(
    given = given, count = length(fit$lambda), at = at - 1, lambdas = fit$lambda[at],
    coefficients = rows_at()[at[c(2, length(at) - 1)], ], explained = fit$dev.ratio[at],
    s = s, interpolated = rows_at(s = s), error = unname(cv$cvm[at]), se = unname(cv$cvsd[at]),
    chosen = c(cv$lambda.min, cv$lambda.1se), printed = after_call(fit)[c(1, at + 1)],
    printed_cv = after_call(cv)
  )
}

seats <- "Sales ~ Price + Income + Advertising + ShelveLoc + Age + Urban"
stores <- "US ~ Sales + Price + Advertising + ShelveLoc"
wide <- "medv ~ (crim + indus + nox + rm + age + dis + tax + lstat)^2 + chas"
cases <- list(
  case(seats, "Carseats", 400),
  case(seats, "Carseats", 400, alpha = 0, folds = 10),
  case(seats, "Carseats", 200, alpha = 0.3, weights = "Education", offset = "CompPrice / 50"),
  case(seats, "Carseats", 400, alpha = 0.5, standardize = FALSE, cost = "mae"),
  case(seats, "Carseats", 25, lambdas = c(0.001, 2, 0.3, 0.05), folds = 10),
  case("Sales ~ 0 + Price + Income + Age", "Carseats", 100, alpha = 0.5),
  case(wide, "Boston", 30, alpha = 0.9),
  case(wide, "Boston", 30, alpha = 0, weights = "rad"),
  case(stores, "Carseats", 400, "binomial"),
  case(stores, "Carseats", 400, "binomial", alpha = 0, cost = "class"),
  case(stores, "Carseats", 400, "binomial", alpha = 0.5, weights = "Age", cost = "mse"),
  case(stores, "Carseats", 400, "binomial", offset = "Age / 100", cost = "mae"),
  case("cbind(Hits, AtBat - Hits) ~ Years + Walks + League", "Hitters", 100, "binomial"),
  case("HmRun ~ Years + Walks + RBI + League", "Hitters", 263, "poisson", offset = "log(AtBat)"),
  case("Errors ~ Assists + PutOuts + Division", "Hitters", 90, "poisson", 0, weights = "Years"),
  case("Errors ~ Assists + PutOuts + Division", "Hitters", 90, "poisson", cost = "mse"),
  case(seats, "Carseats", 400, penalty_factor = c(0, 1, 2, 0.5, 0.5, 3, 1)),
  case(seats, "Carseats", 400, alpha = 0, penalty_factor = c(4, 0, 0, 1, 1, Inf, 1)),
  case(seats, "Carseats", 200, alpha = 0.4, standardize = FALSE, weights = "Age", penalty_factor = 1:7),
  case(wide, "Boston", 30, alpha = 0.9, penalty_factor = c(1, 1, 1, 0, rep(1:3, 11))),
  case(stores, "Carseats", 400, "binomial", alpha = 0, penalty_factor = c(0, 0, 5, 1, 1)),
  case(stores, "Carseats", 400, "binomial", alpha = 0.5, penalty_factor = c(1, 0, 5, 1, Inf)),
  case("HmRun ~ Years + Walks + RBI + League", "Hitters", 263, "poisson", offset = "log(AtBat)",
       penalty_factor = c(0, 1, 2, 1)),
  case("Salary ~ .", "Hitters", 263, thresh = 1e-7),
  case("Salary ~ .", "Hitters", 263, alpha = 0, thresh = 1e-7),
  case("medv ~ .", "Boston", 506, alpha = 0.5, weights = "rad", thresh = 1e-5),
  case("medv ~ .", "Boston", 506, standardize = FALSE, lambdas = 2^(3:-6), thresh = 1e-5),
  case(seats, "Carseats", 400, penalty_factor = c(0, 1, 2, 0.5, 0.5, 3, 1), thresh = 1e-4)
)
json <- jsonlite::toJSON(cases, auto_unbox = TRUE, digits = I(10), null = "null")
write_readable(json, "tests/kinds/penalized/recorded.json")
