# Record t.test's figures and printouts, for test_t_tests.py.
#
#   Rscript tests/kinds/experiments/t_tests/record.R
#
# Needs the R package jsonlite.

source("tests/readable_json.R")

case <- function(formula, data, mu = 0, var_equal = FALSE, alternative = "two.sided", subset = NULL) {
  given <- as.list(environment())
  d <- read.csv(sprintf("data/%s.csv", data), stringsAsFactors = TRUE)
  if (!is.null(subset)) d <- d[eval(str2lang(subset), d), ]
  run <- function(level) {
    t.test(as.formula(formula), d, mu = mu, var.equal = var_equal, alternative = alternative, conf.level = level)
  }
  test <- run(0.95)
  list(
    given = given, figures = unname(c(test$statistic, test$parameter, test$p.value, test$stderr)),
    estimate = unname(test$estimate), interval = c(run(0.9)$conf.int), printed = capture.output(test)
  )
}

cases <- list(
  case("Manager1 ~ 1", "Fund"),
  case("I(Manager1 - Manager2) ~ 1", "Fund", alternative = "greater"),
  case("mpg ~ 1", "Auto", mu = 23.5, alternative = "less"),
  case("log(Salary) ~ 1", "Hitters", mu = 6),
  case("income ~ 1", "Default"),
  case("Sales ~ US", "Carseats"),
  case("Sales ~ US", "Carseats", mu = -0.5, var_equal = TRUE, alternative = "less"),
  case("Sales ~ ShelveLoc", "Carseats", subset = "ShelveLoc != 'Good'"),
  case("Salary ~ Division", "Hitters", alternative = "greater"),
  case("medv ~ chas", "Boston"),
  case("mpg ~ cylinders", "Auto", subset = "cylinders %in% c(3, 5)"),
  case("nox ~ I(dis > 4)", "Boston", var_equal = TRUE)
)
json <- jsonlite::toJSON(cases, auto_unbox = TRUE, digits = I(14), null = "null")
write_readable(json, "tests/kinds/experiments/t_tests/recorded.json")
