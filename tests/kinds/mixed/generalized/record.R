# Simulate data and record lme4's fits, for the tests in this folder.
#
#   Rscript tests/kinds/mixed/generalized/record.R
#
# Needs the R packages lme4, car, emmeans, marginaleffects, performance and jsonlite.
suppressMessages(library(lme4))
source("tests/readable_json.R")
options(useFancyQuotes = FALSE, marginaleffects_safe = FALSE)
folder <- "tests/kinds/mixed/generalized"
tight <- glmerControl("bobyqa", optCtrl = list(rhoend = 1e-9, maxfun = 1e5), tolPwrss = 1e-13)

set.seed(23)
n <- 360
d <- data.frame(row = 1:n, g = rep(1:24, each = 15), h = sample(9, n, TRUE), x = round(rnorm(n), 2))
d$top <- (d$g - 1) %/% 3
d$f <- sample(c("a", "b", "c"), n, TRUE)
d$size <- sample(2:9, n, TRUE)
eta <- with(d, 0.5 * x + 0.6 * (f == "b") + rnorm(24, 0, 0.7)[g] + rnorm(24, 0, 0.5)[g] * x +
  rnorm(9, 0, 0.5)[h] + rnorm(8, 0, 0.6)[top + 1])
d$yes <- rbinom(n, 1, plogis(eta))
d$k <- rbinom(n, d$size, plogis(eta))
d$count <- rpois(n, d$size * exp(eta / 2))
d$gappy <- replace(d$x, c(3, 50, 51), NA)
write.csv(d, file.path(folder, "rows.csv"), row.names = FALSE)

cases <- list(
  list(formula = "yes ~ x + f + (1 | g)", family = "binomial"),
  list(formula = "yes ~ x + f + (1 | g)", family = "binomial", nAGQ = 7),
  list(formula = "yes ~ x + f + (1 | g)", family = "binomial('probit')", nAGQ = 3),
  list(formula = "yes ~ x + f + (1 | g) + (1 | h)", family = "binomial('probit')"),
  list(formula = "yes ~ gappy + f + (1 | g)", family = "binomial('cloglog')"),
  list(formula = "cbind(k, size - k) ~ x + f + (1 | g)", family = "binomial('cauchit')"),
  list(formula = "cbind(k, size - k) ~ x * f + (x | g) + (1 | h)", family = "binomial"),
  list(formula = "k / size ~ x + f + (x || g) + (1 | top)", family = "binomial", weights = "size"),
  list(formula = "count ~ x + f + offset(log(size)) + (1 | top / g)", family = "poisson"),
  list(formula = "count ~ x + f + (x | g) + (1 | h) + (1 | row)", family = "poisson"),
  list(formula = "count ~ x + f + (1 | g)", family = "poisson", weights = "size"),
  list(formula = "count ~ x + f + (1 | h)", family = "poisson('sqrt')")
)
fit_of <- function(case) eval(bquote(glmer(
  .(str2lang(case$formula)), d, .(str2lang(case$family)),
  weights = .(if (!is.null(case$weights)) as.name(case$weights)), nAGQ = .(max(case$nAGQ, 1)), control = tight
)))
plain <- function(x) unname(as.matrix(x))
quietly <- function(x) suppressWarnings(suppressMessages(x))
recorded <- lapply(cases, function(case) {
  m <- fit_of(case)
  effects <- as.data.frame(ranef(m))
  parts <- quietly(insight::get_variance(m))
  list(call = case, results = list(
    loglik = c(logLik(m)), deviance = deviance(m), coefficients = plain(coef(summary(m))[, 1:2]),
    sdcor = as.data.frame(VarCorr(m))$sdcor, modes = head(effects$condval, 9),
    mode_errors = head(effects$condsd, 9), Anova = car::Anova(m)$Chisq,
    residuals = sapply(c("deviance", "pearson", "working", "response"), function(type) head(residuals(m, type), 4)),
    variances = c(parts$var.fixed, parts$var.random, parts$var.residual),
    emmeans = plain(quietly(summary(emmeans::emmeans(m, "f")))[2:3])
  ))
})

m <- fit_of(cases[[1]])
new <- data.frame(x = c(-1, 2), f = c("a", "c"), g = c(3, 20))
shown <- function(x) capture.output(print(x))
verbs <- list(
  summary = shown(summary(m)), print = shown(m), summary_of_quadrature = shown(summary(fit_of(cases[[2]])))[1:3],
  predict = unname(sapply(predict(m, new, se.fit = TRUE), c)),
  drop1 = plain(drop1(m, test = "Chisq")[-1, 2:4]),
  against_glm = unlist(anova(m, glm(yes ~ x + f, binomial, d))[2, c("Chisq", "Df")]),
  against_smaller = unlist(anova(m, update(m, . ~ . - f))[2, c("Chisq", "Df")]),
  slopes = plain(marginaleffects::avg_slopes(m, re.form = NA)[c("estimate", "std.error")]),
  own_slopes = marginaleffects::avg_slopes(m)$estimate
)

# Small fits with variances at or near zero, and the best likelihood that two optimizers reach.
formulas <- c("y ~ x + (x | g)", "y ~ x + (x | g) + (1 | h)", "y ~ x + z + (x + z | g)", "y ~ x + (1 | g / h)")
hard <- lapply(1:36, function(i) {
  g <- rep(1:sample(5:10, 1), each = sample(5:9, 1))
  e <- data.frame(g, h = sample(3, length(g), TRUE), x = round(rnorm(g), 1), z = round(rnorm(g), 1))
  sizes <- sample(c(0, 0.2, 0.6, 1.2), 3, TRUE)
  eta <- with(e, x / 2 + sizes[1] * rnorm(10)[g] + sizes[2] * rnorm(10)[g] * x + sizes[3] * rnorm(3)[h])
  family <- if (i %% 3) "binomial" else "poisson"
  e$y <- if (i %% 3) rbinom(g, 1, plogis(eta)) else rpois(g, exp(eta))
  formula <- formulas[i %% 4 + 1]
  reached <- sapply(c("bobyqa", "nloptwrap"), function(optimizer) tryCatch(
    logLik(quietly(glmer(formula, e, family, control = glmerControl(optimizer, tolPwrss = 1e-12)))),
    error = function(problem) -Inf
  ))
  list(formula = formula, family = family, data = as.list(e), loglik = max(reached))
})
everything <- list(fits = recorded, verbs = verbs, hard = hard)
write_readable(jsonlite::toJSON(everything, auto_unbox = TRUE, digits = I(10)), file.path(folder, "recorded.json"))
