# Writes recorded_variance.json, from the repository's root: Rscript tests/diagnostics/record_variance.R
suppressMessages({library(car); library(lmtest); library(emmeans); library(jsonlite)})
d <- read.csv("data/Carseats.csv", stringsAsFactors = TRUE)
m <- lm(Sales ~ Price + ShelveLoc, d)
formulas <- c("~ Price + I(Price^2)", "~ Income + US", "~ ShelveLoc")
tests <- lapply(formulas, function(text) list(
  formula = text, bptest = unname(bptest(m, as.formula(text), data = d)$statistic),
  ncv_test = ncvTest(m, as.formula(text))$ChiSquare
))
g <- glm(US ~ Advertising + Price, binomial, d)
means <- emmeans(lm(log(Price) ~ ShelveLoc * US, d), ~ ShelveLoc | US, type = "response")
numbers <- function(table) unname(as.matrix(summary(table)[c("ratio", "SE", "p.value")]))
weighted <- lm(Sales ~ Price, d, weights = Education)
counts <- glm(Advertising ~ US + offset(log(Price)), poisson, d)
write_json(list(
  weighted_ncv = ncvTest(weighted, ~ Age + US)$ChiSquare,
  nagelkerke_of_counts = unname(performance::r2_nagelkerke(counts)),
  drop1 = drop1(g, test = "LR")$LRT[-1],
  augmented = head(broom::augment(g, type.predict = "response")$.fitted),
  tests = tests,
  pseudo = c(performance::r2_mcfadden(g)$R2, performance::r2_nagelkerke(g), use.names = FALSE),
  of_subset = numbers(pairs(subset(means, ShelveLoc != "Good"), by = "US")),
  of_contrasts = numbers(pairs(pairs(means), by = "contrast"))
), "tests/diagnostics/recorded_variance.json", digits = 12, auto_unbox = TRUE)
