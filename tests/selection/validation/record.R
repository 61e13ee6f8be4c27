# Record what boot and pls draw and give after set.seed, for the tests beside this file.
#
#   Rscript tests/selection/validation/record.R
#
# Needs the R packages boot, pls and jsonlite.

source("tests/readable_json.R")
seats <- read.csv("data/Carseats.csv", stringsAsFactors = TRUE)

by_cv_glm <- function(formula, rows, folds, family = "gaussian", absolute = FALSE) {
  data <- head(seats, rows)
  cost <- function(y, p) mean(abs(y - p)^(2 - absolute))
  fit <- do.call(glm, list(as.formula(formula), family, data))
  set.seed(rows)
  delta <- suppressWarnings(boot::cv.glm(data, fit, cost, folds)$delta)
  list(formula = formula, rows = rows, folds = folds, family = family, absolute = absolute,
       delta = delta, next_draw = runif(1))
}

by_pls <- function(method, formula, rows, folds, scale) {
  set.seed(rows)
  # The fit is made first, because MSEP would run the call again and so draw other folds.
  fit <- do.call(getExportedValue("pls", method), list(as.formula(formula),
    data = head(seats, rows), ncomp = 3, scale = scale, validation = "CV", segments = folds))
  next_draw <- runif(1)
  errors <- unname(pls::MSEP(fit)$val[, 1, ])
  list(method = method, formula = formula, rows = rows, folds = folds, scale = scale,
       error = errors[1, ], adjusted = errors[2, ], next_draw = next_draw,
       predicted = c(predict(fit, tail(seats, 3), 2)), summary = capture.output(summary(fit)))
}

set.seed(5)
resampled <- boot::boot(seats, function(d, rows) coef(lm(Sales ~ Price, d[rows, ])), 6)

write_readable(jsonlite::toJSON(auto_unbox = TRUE, digits = I(12), list(
  cv_glm = list(
    by_cv_glm("Sales ~ Price + ShelveLoc", 400, 10),
    by_cv_glm("Sales ~ Price + ShelveLoc", 97, 6, absolute = TRUE),
    by_cv_glm("Sales ~ splines::ns(Price, 3)", 133, 5),
    by_cv_glm("Sales ~ Price", 25, 10),
    by_cv_glm("Sales ~ Price", 30, 30),
    by_cv_glm("Sales ~ Price", 30, 30, absolute = TRUE),
    by_cv_glm("Urban ~ Price + Age", 151, 4, "binomial")
  ),
  pls = list(
    by_pls("pcr", "Sales ~ .", 400, 10, TRUE),
    by_pls("plsr", "Sales ~ .", 93, 7, FALSE),
    by_pls("plsr", "log(Price) ~ (CompPrice + Income + Population + Age + Sales)^3", 20, 5, TRUE)
  ),
  boot = resampled$t
)), "tests/selection/validation/recorded.json")
