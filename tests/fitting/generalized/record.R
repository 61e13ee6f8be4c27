# Records R's negative binomial and quasi fits, and its Rao, Wald and F tests. From the project's root:
#   Rscript tests/fitting/generalized/record.R
suppressMessages({library(MASS); library(car); library(jsonlite)})
options(useFancyQuotes = FALSE, width = 80, warn = -1)
source("tests/readable_json.R")

set.seed(5)
n <- 90
d <- data.frame(x = round(runif(n, 1, 3), 2), z = round(rnorm(n), 2), u = round(rnorm(n), 2),
                g = sample(c("a", "b", "c"), n, TRUE), w = sample(0:3, n, TRUE),
                years = round(runif(n, 1, 2), 1))
d <- within(d, {
  count <- rnbinom(n, size = 2, mu = years * exp(0.5 + 0.6 * x + 0.4 * (g == "b")))
  huge <- rnbinom(n, size = 30, mu = 1e6 * x)
  sparse <- rnbinom(n, size = 0.3, mu = x / 2)
  size <- round(rgamma(n, 8, 8 / (1 + x)), 2)
  share <- round(rbeta(n, x, 2), 2)
  hit <- rbinom(n, 1, plogis(x - 2 + z))
})

fits <- list(
  "glm_nb('count ~ x + z + g', d)" = glm.nb(count ~ x + z + g, d),
  "glm_nb('count ~ x * g + offset(log(years))', d, weights='w + 1')" =
    glm.nb(count ~ x * g + offset(log(years)), d, weights = w + 1),
  "glm_nb('count ~ x + z', d, link='sqrt')" = glm.nb(count ~ x + z, d, link = sqrt),
  "glm_nb('huge ~ log(x) + z', d)" = glm.nb(huge ~ log(x) + z, d),
  "glm_nb('sparse ~ x + z', d)" = glm.nb(sparse ~ x + z, d),
  "glm('count ~ x + g', 'MASS::negative.binomial(1.5)', d)" = glm(count ~ x + g, negative.binomial(1.5), d),
  "glm('count ~ x + g', d, 'negative.binomial(link = identity, theta = 3)')" =
    glm(count ~ x + g, negative.binomial(3, "identity"), d),
  "glm('size ~ x + z', d, 'quasi')" = glm(size ~ x + z, quasi, d),
  "glm('count ~ x + g', d, 'quasi(log, mu)')" = glm(count ~ x + g, quasi(log, mu), d),
  "glm('count ~ x + g', d, 'quasi(power(1/3), mu)')" = glm(count ~ x + g, quasi(power(1/3), mu), d),
  "glm('size ~ x + z', d, 'quasi(variance = mu^2, link = inverse)')" =
    glm(size ~ x + z, quasi("inverse", "mu^2"), d),
  "glm('size ~ x + z', d, 'quasi(variance = \"mu^3\")', link='log')" = glm(size ~ x + z, quasi("log", "mu^3"), d),
  "glm('share ~ x + z', d, 'quasi(logit, mu(1-mu))')" = glm(share ~ x + z, quasi("logit", "mu(1-mu)"), d),
  "glm('count ~ x * g', d, 'poisson', weights='w')" = glm(count ~ x * g, poisson, d, weights = w),
  "glm('hit ~ x + z', d, 'binomial(probit)')" = glm(hit ~ x + z, binomial("probit"), d)
)

shown <- function(x) {
  lines <- sub("\\s+$", "", capture.output(print(x)))
  lines[min(which(lines != "")):max(which(lines != ""))]
}
verbs <- function(m) {
  small <- update(m, paste("~ . -", tail(labels(terms(m)), 1)))
  found <- list(
    "m.summary().coefficients" = coef(summary(m)),
    "[m.deviance, m.null_deviance, m.aic, m.dispersion]" =
      c(m$deviance, m$null.deviance, AIC(m), summary(m)$dispersion),
    "m.confint(method='wald')" = confint.default(m),
    "m.Anova()" = Anova(m),
    "m.Anova(test='Wald')" = Anova(m, test = "Wald"),
    "m.Anova(test='F')" = Anova(m, test = "F"),
    "m.drop1(test='Rao')" = drop1(m, test = "Rao"),
    "m.add1('~ . + u', test='Rao')" = add1(m, ~ . + u, test = "Rao")
  )
  if (!is.null(m$offset)) found[[length(found)]] <- NULL  # R's add1 then gives a score of 0
  # R's Wald intervals use the normal quantile even where its tests use t.
  if (colnames(found[[1]])[3] == "t value") found[["m.confint(method='wald')"]] <- NULL
  against <- sprintf("m.update('~ . - %s').anova(m", tail(labels(terms(m)), 1))
  if (inherits(m, "negbin")) {
    found[["[m.theta, m.theta_se]"]] <- c(m$theta, m$SE.theta)
    found[["m.anova()"]] <- anova(m)
    found[["m.step().coef()"]] <- unname(coef(step(m, trace = 0)))
    found[["m.confint()"]] <- suppressMessages(confint(m))
    found[[paste0(against, ").drop(columns=['Model', 'Test'])")]] <- unname(anova(small, m)[-c(1, 5)])
  } else {
    found[["m.anova(test='Rao')"]] <- anova(m, test = "Rao")
    found[[paste0(against, ", test='Rao')")]] <- anova(small, m, test = "Rao")
    found[["m.summary().iterations"]] <- m$iter
  }
  lapply(found, function(x) list(columns = colnames(x), values = if (is.null(dim(x))) x else unname(as.matrix(x))))
}

steered <- list(
  "start=[1, 0.5]" = list(start = c(1, 0.5)), "maxit=2" = list(maxit = 2),
  "epsilon=0.01" = list(epsilon = 0.01), "epsilon=1e-14, maxit=50" = list(epsilon = 1e-14, maxit = 50)
)
steered <- lapply(steered, function(options) {
  m <- do.call(glm, c(list(count ~ x, poisson("sqrt"), d), options))
  list(coef = unname(coef(m)), iterations = m$iter, converged = m$converged)
})
text <- list(
  "glm_nb('count ~ x + z + g', d).summary()" = tail(shown(summary(fits[[1]])), -4),
  "glm('count ~ x + g', d, 'negative.binomial(1.5)').summary()" = tail(shown(summary(fits[[6]])), -4),
  "glm('count ~ x + g', d, 'quasipoisson').Anova(test='F')" =
    shown(Anova(glm(count ~ x + g, quasipoisson, d), test = "F")),
  "glm('hit ~ x + z', d, 'binomial').anova(test='Rao')" = shown(anova(glm(hit ~ x + z, binomial, d), test = "Rao"))
)
recorded <- list(data = d, fits = lapply(fits, verbs), steered = steered, text = text)
write_readable(toJSON(recorded, dataframe = "columns", digits = I(10), auto_unbox = TRUE, na = "null", null = "null"),
               "tests/fitting/generalized/recorded.json")
