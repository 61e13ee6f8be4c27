# Records what R gives for each verb on each fit. From the project's root:
#   Rscript tests/inference/record.R [every]
# To keep the file small, the printed text is kept only for the fits marked `text`, and those marked
# `main` get only the main verbs. With the argument "every", there are more fits and nothing is left out.
suppressMessages({library(car); library(sandwich); library(lmtest); library(jsonlite)})
options(useFancyQuotes = FALSE, width = 80, warn = -1)
every <- "every" %in% commandArgs(TRUE)

set.seed(11)
n <- 72
d <- data.frame(x = round(runif(n, 1, 3), 2), z = round(rnorm(n), 2), u = round(rnorm(n), 2),
                g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("p", "q"), n, TRUE),
                many = sprintf("m%02d", rep(1:36, 2)), id = rep(1:12, each = 6),
                w = sample(1:4, n, TRUE), o = round(runif(n, 0, 0.3), 2), trials = sample(4:9, n, TRUE))
d <- within(d, {
  y <- round(1 + x + 0.5 * z + (g == "b") + rnorm(n), 2)
  size <- round(rgamma(n, 12, 12 / (1 + x)), 2)
  count <- rpois(n, 1 + 2 * x)
  hit <- rbinom(n, 1, plogis(x - 2 + z / 2))
  wins <- rbinom(n, trials, 0.1 + 0.15 * x)
  answer <- factor(ifelse(hit == 1, "yes", "no"))
  w0 <- replace(w, c(2, 9, 30), 0)
  gappy <- replace(z, c(3, 11), NA)
  twice <- 2 * x
  cell <- ifelse(g == "c", "p", h)
})
new <- data.frame(x = c(1.5, 2.5, 2), z = c(0, 1, NA), g = c("a", "c", "b"), h = "q", cell = "q",
                  many = "m03", o = 0.1, gappy = 0.5, twice = c(3, 1, 4))

case <- function(formula, ..., text = FALSE, main = FALSE)
  list(arguments = list(formula = formula, ...), text = text || every, main = main && !every)
awkward <- function(y, ..., text = FALSE, main = FALSE) {
  one <- function(right, ...) case(paste(y, "~", right), ..., text = text, main = main)
  list(one("x + g * h", ...), one("x + g", weights = "w0", ...), one("x + twice + z", ...),
       one("x + g * cell", ...), one("0 + g + x", ...), one("1", ...), one("0", ...),
       one("x + g + offset(o)", ...), one("x + gappy", na_action = "exclude", weights = "w", ...))
}
links <- list(
  gaussian = c("identity", "log", "inverse", "sqrt"), poisson = c("log", "identity", "sqrt"),
  binomial = c("logit", "probit", "cloglog", "cauchit", "log", "identity"),
  Gamma = c("inverse", "identity", "log", "sqrt"), quasibinomial = "logit", quasipoisson = "log",
  inverse.gaussian = c("1/mu^2", "inverse", "identity", "log"))
response <- function(family)
  if (grepl("binomial", family)) "cbind(wins, trials - wins)" else if (grepl("poisson", family)) "count" else "size"
cases <- c(
  awkward("y"), awkward("count", family = "poisson", main = TRUE),
  if (every) c(awkward("size", family = "Gamma", link = "log"), awkward("size", family = "gaussian"),
               awkward("hit", family = "binomial"), awkward("count", family = "quasipoisson"),
               awkward(response("binomial"), family = "binomial"),
               awkward("size", family = "inverse.gaussian", link = "log"),
               list(case("count ~ x + many", family = "poisson"), case("y ~ 0 + many + x", weights = "w"))),
  unlist(lapply(names(links), function(family) lapply(links[[family]], function(link)
    case(paste(response(family), "~ x + z"), family = family, link = link, main = TRUE))), FALSE),
  list(case("y ~ x + g", weights = "w", text = TRUE),
       case("answer ~ x + g", family = "binomial", text = TRUE),
       case("size ~ x + z", family = "Gamma", weights = "w", text = TRUE),
       case("I(hit == 1) ~ x", family = "binomial", main = TRUE),
       case("wins/trials ~ x + g", family = "binomial", weights = "trials", main = TRUE),
       case("count ~ x", family = "poisson", offset = "o", main = TRUE),
       case("y ~ x + z + u + g + h", subset = "id == 1", main = TRUE, text = TRUE),
       case("y ~ x + many", main = TRUE),
       case("wins ~ x", family = "poisson", subset = "id < 4", offset = "log(trials)", main = TRUE),
       case("I(y * 1e+100) ~ I(x * 1e-30) + z", main = TRUE),
       case("I(y * 1e-60) ~ I(x * 1e+30) + z", main = TRUE)))

call_of <- function(a) {
  family <- a$family
  if (!is.null(a$link) && a$link != get(family)()$link) family <- sprintf('%s(link = "%s")', family, a$link)
  given <- c(formula = a$formula, family = family, data = "d", subset = a$subset, weights = a$weights,
             offset = a$offset, na.action = if (!is.null(a$na_action)) "na.exclude")
  str2lang(sprintf("%s(%s)", if (is.null(family)) "lm" else "glm", paste(names(given), "=", given, collapse = ", ")))
}
is_glm <- function(m) inherits(m, "glm")
wald <- function(m) if (is_glm(m)) "Chisq" else "F"
single <- function(m) if (is_glm(m)) "LRT" else "F"
other <- function(m) if (is_glm(m)) "F" else "Chisq"
has_choice <- function(m) m$df.residual > 1 && !family(m)$family %in% c("binomial", "poisson")
wider <- function(m) update(m, . ~ . + u)
# Where R is silently wrong, the fit is first put in a form that it gets right, or nothing is recorded.
# sandwich counts rows of zero weight in the meat but not in the bread.
without_zero_weights <- function(m) if (identical(m$call$weights, quote(w0))) update(m, subset = w0 > 0) else m
# R predicts numbers, or their standard errors, for rows that the fit cannot determine.
can_predict <- function(m) m$rank > 0 && !anyNA(coef(m))
with_se <- function(p) cbind(p$fit, p$se.fit)
sum_coded <- function(m) {
  old <- options(contrasts = c("contr.sum", "contr.poly")); on.exit(options(old)); update(m)
}
main_verbs <- list(
  summary = summary, confint = function(m) rbind(confint(m)),
  numbers = function(m) c(nobs(m), m$rank, m$df.residual, deviance(m), sigma(m), logLik(m), AIC(m), BIC(m)),
  figures = function(m) with(summary(m), if (is_glm(m)) c(null.deviance, dispersion, iter) else c(r.squared, adj.r.squared)),
  anova = anova, drop1 = function(m) drop1(m, test = single(m)),
  predict = function(m) if (can_predict(m)) with_se(predict(m, new, se.fit = TRUE, type = "response")),
  HC1 = function(m) sqrt(diag(vcovHC(m, "HC1"))),
  # The test that is not the default, where there is a choice.
  nested_chisq = function(m) if (has_choice(m)) anova(m, wider(m), test = "Chisq"),
  drop1_other = function(m) if (has_choice(m)) drop1(m, test = other(m)),
  add1_other = function(m) if (has_choice(m)) add1(m, ~ . + u, test = other(m)))
other_verbs <- list(
  print = identity, coef = coef, vcov = vcov, fitted = function(m) head(fitted(m), 4),
  residuals = function(m) sapply(c("deviance", "pearson", "working", "response"), function(t) head(residuals(m, t), 4)),
  intervals = function(m) if (!is_glm(m) && m$rank) predict(m, new, interval = "prediction", weights = 2, level = 0.9, rankdeficient = "NA"),
  nested = function(m) anova(m, wider(m)), reversed = function(m) anova(wider(m), m),
  Anova2 = Anova, Anova3 = function(m) Anova(sum_coded(m), type = 3),
  add1 = function(m) add1(m, ~ . + u + I(u^2), test = single(m)),
  hypothesis = function(m) linearHypothesis(wider(m), c("x = 1", "2*u = x")),
  HC0 = function(m) sqrt(diag(vcovHC(m, "HC0"))), HC2 = function(m) sqrt(diag(vcovHC(m, "HC2"))),
  HC3 = function(m) unclass(coeftest(m, vcovHC(m, "HC3")))[, , drop = FALSE],
  cluster = function(m) sqrt(diag(vcovCL(m, cluster = ~id, type = "HC1"))),
  HAC = function(m) if (all(weights(m) > 0, na.rm = TRUE)) sqrt(diag(NeweyWest(m, lag = 3, prewhite = FALSE))),
  robust_confint = function(m) coefci(m, vcov. = vcovHC(m, "HC3")),
  robust_nested = function(m) waldtest(m, wider(m), vcov = vcovHC(wider(m), "HC3"), test = wald(m)),
  robust_Anova = function(m) if (!anyNA(coef(m))) Anova(m, vcov. = vcovHC(m, "HC3"), test.statistic = if (is_glm(m)) "Wald" else "F"),
  robust_hypothesis = function(m) if (m$rank) linearHypothesis(m, "x = 1", vcov. = vcovHC(m, "HC3")))
printed <- c("print", "summary", "coef", "anova", "nested", "reversed", "Anova2", "Anova3", "drop1", "add1", "hypothesis",
             "nested_chisq", "drop1_other", "add1_other")

record <- function(verb, name, m, text) tryCatch({
  is_robust <- grepl("^(HC|cluster|robust)", name)
  # sandwich takes tiny residuals for zeros.
  if (is_robust && (!m$df.residual || sigma(m) < 1e-15)) return(NULL)
  result <- suppressMessages(verb(if (is_robust) without_zero_weights(m) else m))
  if (is.null(result)) return(NULL)
  values <- if (name == "summary") coef(result) else if (name == "print") coef(result) else result
  c(list(values = I(signif(as.vector(t(as.matrix(values))), 9))),
    if (text && name %in% printed) list(text = paste(capture.output(print(result)), collapse = "\n")))
}, error = function(e) NULL)
recorded <- lapply(cases, function(case) {
  m <- eval(call_of(case$arguments))
  verbs <- c(main_verbs, if (!case$main) other_verbs)
  list(arguments = case$arguments, verbs = Filter(length, Map(record, verbs, names(verbs), list(m), case$text)))
})
# Small samples on which R halves a step to keep the means in range, and still converges.
halving <- list()
for (attempt in 1:600) {
  x <- round(runif(12), 2); y <- round(rgamma(12, 1, 1 / (0.2 + 3 * x)), 2) + 0.01; halved <- FALSE
  m <- tryCatch(withCallingHandlers(glm(y ~ x, Gamma("identity")), warning = function(w)
    halved <<- halved || grepl("truncated", conditionMessage(w))), error = function(e) NULL)
  if (halved && isTRUE(m$converged))
    halving <- c(halving, list(list(x = x, y = y, values = c(m$iter, m$deviance, coef(m)))))
}
json <- toJSON(list(data = d, new = new, fits = recorded, halving = head(halving, 5)), dataframe = "columns", auto_unbox = TRUE, digits = NA, na = "string")
source("tests/readable_json.R")
write_readable(json, "tests/inference/recorded.json")
