# Records marginaleffects' averages, car's delta method and R's terms: Rscript record.R > recorded.json
# Each case has the arguments of the fit, a verb, and the arguments of that verb.
suppressMessages({library(marginaleffects); library(splines); library(jsonlite); library(sandwich)})
options(warn = -1)

set.seed(8)
n <- 80
d <- data.frame(x = round(runif(n, 1, 4), 2), z = round(rnorm(n), 2), age = sample(20:30, n, TRUE),
                a = sample(c("low", "mid", "top"), n, TRUE), flag = runif(n) < 0.5,
                dose = sample(c(0.5, 2, 10), n, TRUE), two = rbinom(n, 1, 0.4), id = rep(1:16, 5),
                w = sample(1:4, n, TRUE), hours = sample(5:40, n, TRUE), trials = sample(4:9, n, TRUE))
d <- within(d, {
  y <- round(exp(1 + x / 4 + (a == "top") / 2 + flag * x / 6 + rnorm(n) / 3), 2)
  count <- rpois(n, hours / 5 * (1 + (a == "top")))
  wins <- rbinom(n, trials, plogis(x / 2 - 1 + (a == "low")))
  hit <- rbinom(n, 1, plogis(x - 2.5 + z))
  gappy <- replace(z, c(3, 11, 40), NA)
})

model <- function(formula, ...) list(formula = formula, ...)
fits <- list(
  model("y ~ a * log(x) + poly(z, 2) + factor(dose) + two:x + flag"),
  model("log(y) ~ ns(x, 3) * flag + a + gappy", weights = "w"),
  model("y ~ 0 + a + x + I(x^2) + pmax(age - 25, 0)"),
  model("hit ~ x * z + a + two", family = "binomial"),
  model("hit ~ x + z + a", family = "binomial", link = "probit"),
  model("cbind(wins, trials - wins) ~ a * x", family = "binomial", link = "cloglog"),
  model("count ~ a + sqrt(x) + offset(log(hours))", family = "poisson"),
  model("y ~ x * flag + a", family = "Gamma"))
robust <- list(model("hit ~ x * z + a", family = "binomial", cluster = "id"), model("y ~ a * x", cluster = "id"))
calls <- list(
  list("avg_slopes"), list("avg_slopes", variables = "x", by = "a", weights = "w"),
  list("avg_predictions", variables = "a"), list("avg_predictions", by = c("a", "two")),
  list("avg_predictions", variables = "x"), list("avg_predictions", variables = list(x = c(2, 3))),
  list("delta_method", expression = "exp(amid) / (1 + atop^2)"), list("terms"))

recorded <- function(fit, call) {
  arguments <- list(as.formula(fit$formula), data = quote(d))
  if (!is.null(fit$weights)) arguments$weights <- as.name(fit$weights)
  if (!is.null(fit$family)) arguments$family <- do.call(fit$family, as.list(fit$link))
  m <- do.call(if (is.null(fit$family)) "lm" else "glm", arguments)
  V <- if (is.null(fit$cluster)) vcov(m) else vcovCL(m, d[[fit$cluster]], type = "HC1")
  verb <- call[[1]]; options <- call[-1]; keys <- NULL
  if (verb == "terms") {
    found <- predict(m, d[4:6, ], type = "terms", se.fit = TRUE)
    values <- cbind(found$fit, found$se.fit, attr(found$fit, "constant"))
  } else if (verb == "delta_method") {
    values <- as.matrix(car::deltaMethod(coef(m)[c("amid", "atop")], options$expression, V[c("amid", "atop"), c("amid", "atop")])[1:2])
  } else {
    given <- options; names(given)[names(given) == "weights"] <- "wts"
    found <- as.data.frame(do.call(verb, c(list(m, newdata = d[rownames(model.frame(m)), ], vcov = V,
                                                type = "response", numderiv = "richardson"), given)))
    set <- if (is.list(options$variables)) names(options$variables) else options$variables
    keys <- found[c(if (verb == "avg_slopes") c("term", "contrast") else set, options$by)]
    keys <- I(do.call(paste, unname(keys)))
    values <- cbind(found$estimate, found$std.error)
  }
  toJSON(list(fit = fit, verb = verb, options = options, keys = keys, values = unname(values)),
         auto_unbox = TRUE, digits = I(8), null = "null")
}

cases <- c(lapply(fits, function(fit) sapply(calls, recorded, fit = fit)),
           lapply(robust, function(fit) sapply(calls[c(1, 3, 7)], recorded, fit = fit)))
cat('{"data": ', toJSON(d, "columns", na = "null"),
    ',\n"cases": [\n', paste(unlist(cases), collapse = ",\n"), "]}\n", sep = "")
