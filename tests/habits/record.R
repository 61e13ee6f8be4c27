# Writes recorded.json. Run it from the top of the repository:
#   Rscript tests/habits/record.R
suppressMessages({
  library(car)
  library(lmtest)
})

set.seed(16)
n <- 16
d <- data.frame(
  x = round(runif(n, 1, 5), 2), z = round(rnorm(n), 2), w = round(runif(n, 0.5, 3), 1),
  region = rep(c("north east", "north west", "south", "upper valley"), 4), k = rpois(n, 4),
  day = format(as.Date("2023-11-20") + sort(sample(130, n)))
)
d <- transform(
  d, y = round(exp(0.4 * x + rnorm(n, sd = 0.3)), 2), mix = x / 4 - 2 * z + 1,
  w0 = replace(w, c(2, 9), 0), gappy = replace(z, c(3, 5), NA)
)
rownames(d) <- 0:(n - 1)

# Each call is the same text in Python, once the formula and the options are quoted.
fits <- list(
  plain = lm(y ~ log(x) + z + region, d),
  weighted = lm(y ~ x + z, d, weights = w),
  zero_weights = lm(y ~ x + z, d, weights = w0),
  aliased = lm(y ~ x + z + mix + I(x^2) + I(2 * x), d),
  no_intercept = lm(y ~ 0 + x + z, d),
  excluded = lm(y ~ x + gappy, d, na.action = na.exclude),
  poisson = glm(k ~ x + z, poisson, d, epsilon = 1e-14),
  gamma = glm(y ~ x + z, Gamma("log"), d, weights = w, epsilon = 1e-14)
)
checks <- lapply(fits, function(m) {
  measures <- influence.measures(m)
  list(
    dfbeta = unname(dfbeta(m)), covratio = unname(covratio(m)), names = colnames(measures$infmat),
    measures = unname(measures$infmat), inf = unname(apply(measures$is.inf, 1, any, na.rm = TRUE))
  )
})
unweighted <- fits[c("plain", "no_intercept", "excluded")]
unweighted$aliased <- lm(y ~ x + z + I(x^2), d)
both <- function(test) unname(c(test$statistic, test$p.value))
serial <- lapply(unweighted, function(m) list(both(bgtest(m)), both(bgtest(m, 3, type = "F"))))
spread <- lapply(
  fits[c("plain", "weighted", "aliased", "no_intercept", "excluded")],
  function(m) with(ncvTest(m), c(ChiSquare, p))
)

m <- lm(y ~ x + z, d)
g <- fits$poisson
nested <- c(
  "abs(residuals(m)) ~ fitted(m)", "resid(m)^2 ~ poly(predict(m), 2)",
  "rstandard(m) ~ hatvalues(m) + region", "rstudent(m) ~ unclass(factor(region))",
  'residuals(g, type = "pearson") ~ predict(g, type = "response") + predict(g)',
  'y ~ cut(as.Date(day), "month")', 'y ~ cut(as.Date(day), "quarter")',
  'y ~ cut(as.Date(day), "year")', 'y ~ cut(as.Date(day), "2 months")',
  'y ~ cut(as.Date(day), "3 weeks")', 'y ~ cut(as.Date(day), "40 days")'
)
long <- c(
  "Speciesversicolor", "Speciesvirginica", "Petal.Width", "poly(age, 3)1", "poly(age, 3)2",
  "I(a + b)", "education2. HS Grad", "education3. Some College", "horsepower", "x1:x2", "a b c"
)
recorded <- list(
  data = d, checks = checks, serial = serial, spread = spread,
  alias = unclass(alias(fits$aliased)$Complete)[, ],
  formulas = sapply(nested, function(f) as.list(coef(lm(as.formula(f), d))), simplify = FALSE),
  reweighted = unname(coef(lm(y ~ x, d, weights = 1 / fitted(m)^2, subset = abs(rstudent(m)) < 1.5))),
  criteria = list(AIC = as.matrix(AIC(m, fits$plain)), BIC = as.matrix(BIC(m, fits$plain))),
  abbreviated = as.list(abbreviate(long))
)
source("tests/readable_json.R")
json <- jsonlite::toJSON(recorded, digits = I(12), na = "null", dataframe = "columns", auto_unbox = TRUE)
write_readable(json, "tests/habits/recorded.json")
