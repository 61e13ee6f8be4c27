# Record R's models for test_models_from_r.py. From the project's root:
#
#     Rscript tests/design/record.R [number of random formulas] [seed] [output file]
library(splines)
icuSetCollate(locale = "en_US")
given <- commandArgs(trailingOnly = TRUE)
settings <- replace(c(120, 1, "tests/design/recorded.json"), seq_along(given), given)

made_up <- function(n, spread) data.frame(
  y = round(runif(n, 1, 9), 2),
  x = round(rnorm(n, 5, spread), 2),
  z = round(runif(n, 0.5, 2 * spread), 3),
  k = sample(rep_len(1:4, n)),
  tied = sample(rep_len(c(0, 0, 0, 0, 0, 1, 2, 2, 3, 7, 9, 12), n)),
  gaps = replace(round(rnorm(n), 2), c(2, 5), NA),
  w = sample(rep_len(c(1, 2, 0.5, 3, 0, 1), n)),
  g = sample(rep_len(c("apple", "Banana", "cherry"), n)),
  h = replace(sample(rep_len(c("no", "yes"), n)), 3, NA),
  f = factor(sample(rep_len(c("u", "t", "s"), n)), c("u", "unused", "t", "s")),
  o = ordered(sample(rep_len(c("low", "mid", "high"), n)), c("low", "mid", "high")),
  b = sample(rep_len(c(TRUE, FALSE), n)),
  `a b` = round(rnorm(n), 1),
  check.names = FALSE
)
set.seed(1)
train <- made_up(96, 2)
new <- made_up(6, 5)  # wider, so that some rows lie outside the training range

variables <- readLines("tests/design/variables.txt")
variables <- variables[nzchar(variables) & !startsWith(variables, "#")]
plain <- c("x", "z", "g", "h", "f", "o", "b", "gaps", "`a b`", "factor(k)")
responses <- c("y", "y", "y", "log(y)", "I(y^2)", "1/y", "y - z", "scale(y)", "y > 5", "sqrt(y + 1)")

random_side <- function(depth) {
  if (depth == 0) return(sample(if (runif(1) < 0.7) plain else variables, 1))
  left <- random_side(depth - 1)
  right <- random_side(sample(depth, 1) - 1)
  form <- sample(c("%s + %s", "%s + %s", "%s:%s", "%s * %s", "%s/%s", "%s %%in%% %s", "%s - %s",
                   "(%s + %s)^2", "(%s + %s)"), 1)
  sprintf(form, left, right)
}

sometimes <- function(choices) if (runif(1) < 0.2) sample(choices, 1)

random_case <- function() {
  ending <- sample(c("", "", "", "", " - 1", " + 0", " + offset(log(z))"), 1)
  formula <- paste0(sample(responses, 1), " ~ ", random_side(sample(2, 1)), ending)
  factors <- intersect(c("g", "f", "o", "b"), unlist(strsplit(labels(terms(as.formula(formula))), ":")))
  schemes <- lapply(setNames(nm = factors), \(name) sometimes(c("sum", "helmert", "poly", "treatment")))
  Filter(length, list(
    formula = formula,
    weights = sometimes(c("w", "1/z", "abs(gaps)")),
    subset = sometimes(c("x > 3", "gaps < 1", "k != 2", "f != 'u' & z < 3.5", "g %in% c('apple', 'cherry')")),
    offset = sometimes(c("z", "2 * k")),
    contrasts = Filter(length, schemes)
  ))
}

fitted_case <- function(case) {
  options <- lapply(case[intersect(names(case), c("weights", "subset", "offset"))], str2lang)
  if (length(case$contrasts)) options$contrasts <- lapply(case$contrasts, \(s) paste0("contr.", s))
  fit <- do.call(lm, c(list(as.formula(case$formula), quote(train)), options))
  X <- model.matrix(fit)
  stopifnot(ncol(X) %in% 1:30)
  # R forgets these training values when it predicts, and linreg remembers them.
  forgets <- grepl("(mean|sd|var|sum|min|max|median|quantile)\\(x|cut\\(., [0-9]|.\\((scale|poly)\\(|\\[, |polym", case$formula)
  predicts <- !forgets && !anyNA(coef(fit))
  c(case, Filter(length, list(
    names = I(colnames(X)),
    rows = nrow(X),
    sums = I(unname(drop((2 + sin(seq_len(nrow(X)))) %*% X))),  # these stand for the whole matrix
    coef = I(unname(coef(fit))),
    predicted = if (predicts) tryCatch(I(unname(drop(predict(fit, new)))), error = \(e) NULL)
  )))
}

set.seed(as.integer(settings[2]))
cases <- c(
  lapply(paste("y ~", variables), \(formula) list(formula = formula)),
  replicate(as.integer(settings[1]), random_case(), simplify = FALSE)
)
fits <- lapply(cases, \(case) tryCatch(suppressWarnings(fitted_case(case)), error = \(e) NULL))
json <- \(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(11), na = "null", dataframe = "columns")
source("tests/readable_json.R")
write_readable(c(
  sprintf('{"train": %s,', json(train)),
  sprintf('"new": %s,', json(new)),
  '"cases": [', paste(sapply(Filter(length, fits), json), collapse = ",\n"), "]}"
), settings[3])
