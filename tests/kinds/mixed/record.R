# Writes recorded.json: Rscript tests/kinds/mixed/record.R
suppressMessages({library(lme4); library(jsonlite)})
folder <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))

set.seed(11)
d <- expand.grid(x = 0:7, g = 1:25)
d$h <- sample(8, nrow(d), TRUE)
d$y <- round(2 + d$x * (1 + rnorm(25)[d$g] / 2) + 2 * rnorm(25)[d$g] + rnorm(8)[d$h] + rnorm(200), 2)
d$count <- rpois(200, exp(0.5 + d$x / 8 + rnorm(25)[d$g] / 2))
tight <- glmerControl("bobyqa", tolPwrss = 1e-12)
fits <- list(
  lmer(y ~ x + (x | g), d), lmer(y ~ x + (1 | g) + (1 | h), d),
  glmer(count ~ x + (1 | g), d, poisson, control = tight)
)
profiles <- lapply(fits, function(m) {
  ends <- confint(m, signames = FALSE, quiet = TRUE)
  list(formula = deparse(formula(m)), names = rownames(ends), ends = unname(ends))
})
fits <- list(
  lmer(y ~ x + I(x^2) + factor(h) + (x | g), d),
  glmer(count ~ x + y + factor(h) + (1 | g), d, poisson, control = tight)
)
rows <- lapply(fits, function(m) list(
  formula = deparse(formula(m)), vif = unname(car::vif(m)),
  augment = head(unname(cbind(predict(m), resid(m), predict(m, re.form = NA))), 10)
))
long <- c("(Intercept)", "treatmentlow dose", "treatmentlow doses", "visit_number", "visit_numbers")
short <- list(long = long, rows = abbreviate(long, 11)[-1], columns = abbreviate(long, 6)[-5])
recorded <- list(data = as.list(d), profiles = profiles, rows = rows, short = short)
writeLines(toJSON(recorded, digits = 10, auto_unbox = TRUE), file.path(folder, "recorded.json"))
