# Records emmeans' tables and R's distributions: Rscript record.R > recorded.json
# Each case has the arguments of the fit, those of emmeans or emtrends, and those of a contrast.
suppressMessages({library(emmeans); library(splines); library(jsonlite); library(mvtnorm)})
options(warn = -1)

set.seed(5)
n <- 90
d <- data.frame(x = round(runif(n, 1, 4), 2), z = round(rnorm(n), 2),
                a = sample(c("low", "mid-way", "top"), n, TRUE), b = sample(c("p", "q"), n, TRUE),
                dose = sample(c(0.5, 1, 2, 10), n, TRUE), two = rbinom(n, 1, 0.4),
                w = sample(1:4, n, TRUE), hours = sample(5:40, n, TRUE), trials = sample(4:9, n, TRUE))
d <- within(d, {
  y <- round(exp(1 + x / 4 + (a == "top") / 2 + (b == "q") * x / 6 + rnorm(n) / 3), 2)
  count <- rpois(n, hours / 5 * (1 + (a == "top")))
  wins <- rbinom(n, trials, plogis(x / 2 - 1 + (a == "low")))
  share <- round(y / 60, 3)
  gappy <- replace(z, c(3, 11, 40), NA)
  cell <- ifelse(a == "top", "p", b)
  unit <- paste0(substr(a, 1, 1), ifelse(a == "top", sample(1:3, n, TRUE), sample(1:2, n, TRUE)))
})

case <- function(formula, means, contrast = NULL, ...)
  list(fit = list(formula = formula, ...), means = means, contrast = contrast)
of <- function(specs, ...) list(specs = specs, ...)
by <- function(method, ...) list(method = method, ...)
full <- "y ~ a * b + x + factor(dose)"
successes <- "cbind(wins, trials - wins) ~ a + b + x"
cases <- c(
  lapply(list(of("a"), of("~ a | b"), of(c("b", "dose")), of("~ 1"), of("~ 1 | b"), of("x"),
              of("a", level = 0.9, at = list(x = c(1, 3), dose = c(10, 1))),
              of("x", by = "b", at = list(x = c(1.5, 3)))), case, formula = full),
  lapply(c("proportional", "outer", "cells", "flat"),
         function(w) case("y ~ a * b * two + x", of("a", weights = w), weights = "w")),
  lapply(c("tukey", "sidak", "scheffe", "holm", "hochberg", "BY", "none"),
         function(adjust) case(full, of("dose"), by("pairwise", adjust = adjust))),
  lapply(list(by("revpairwise"), by("poly"), by("poly", scores = 1:4), by("eff"), by("consec", adjust = "tukey"),
              by("trt.vs.ctrl", ref = 3, adjust = "sidak"), by("trt.vs.ctrlk", adjust = "none"),
              by(list(ends = c(1, 0, 0, -1), sum = c(1, 1, 1, 1)), adjust = "bonferroni")),
         case, formula = "y ~ factor(dose) * b + x", means = of("dose", by = "b")),
  unlist(lapply(list(NULL, by("pairwise")), function(then) c(
    lapply(c("log(y)", "log10(y)", "sqrt(y)", "log(y + 1)", "log1p(y)", "scale(y)", "asin(sqrt(share))"),
           function(y) case(paste(y, "~ a + x"), of("a", type = "response"), then)),
    lapply(c("logit", "probit"), function(link)
      case(successes, of("a", type = "response"), then, family = "binomial", link = link)),
    list(case("y ~ a * ns(x, 3) + poly(z, 2) + two", of(c("a", "two")), then),
         case("y ~ 0 + a + log(x) + gappy", of("a"), then, subset = "x > 1.3"),
         case("y ~ a * cell + x", of("a", by = "cell"), then),
         case("y ~ a * cell", of("a"), then),
         case("y ~ a / unit + x", of("a"), then),
         case("y ~ a + unit", of("unit", by = "a"), then),
         case("y ~ factor(dose) + dose:x + I(z > 0)", of("dose"), then),
         case("y ~ a * x + b", of("a", var = "x"), then),
         case("y ~ a * log(x) * b", of("a", var = "log(x)"), then),
         case("y ~ x * z + a", of("z", var = "x", at = list(z = c(-1, 0, 1))), then),
         case("y ~ a + x", of("a", type = "response"), then, family = "Gamma"),
         case("count ~ a + offset(log(hours))", of("a", type = "response"), then, family = "poisson"),
         case("count ~ a + offset(log(hours))", of("a", at = list(hours = 1)), then, family = "poisson"),
         case("count ~ a", of("a"), then, family = "poisson", offset = "log(hours)")))),
    recursive = FALSE),
  list(case(successes, of("a", weights = "proportional"), family = "binomial"),
       case("count ~ a", of("a", type = "response"), by("eff"), family = "poisson")))

fitted <- function(given) {
  arguments <- lapply(given[intersect(names(given), c("formula", "weights", "subset", "offset"))], str2lang)
  if (is.null(given$family)) return(do.call("lm", c(arguments, data = quote(d))))
  family <- do.call(given$family, as.list(c(link = given$link)))
  do.call("glm", c(arguments, list(data = quote(d), family = family)))
}
recorded <- function(case) {
  means <- case$means
  if (startsWith(means$specs[1], "~")) means$specs <- as.formula(means$specs)
  result <- do.call(if (is.null(means$var)) emmeans else emtrends, c(list(fitted(case$fit)), means))
  then <- case$contrast
  if (identical(then, by("poly"))) then <- by("opoly", scores = sort(unique(d$dose)))
  if (!is.null(then)) result <- do.call(contrast, c(list(result), then))
  table <- summary(result, infer = TRUE, level = c(means$level, 0.95)[1])
  keys <- intersect(c(attr(table, "pri.vars"), attr(table, "by.vars")), names(table))
  table <- as.data.frame(table)
  values <- as.matrix(table[setdiff(names(table), c(keys, "null"))])
  values[is.na(values)] <- NaN
  c(Filter(Negate(is.null), case),
    list(rows = I(do.call(paste, c(unname(table[keys]), sep = " | "))),
         values = unname(values[, 1:(if (is.null(case$contrast)) 5 else 7), drop = FALSE])))
}

range <- expand.grid(t = c(0.4, 2.2, 3.5, 6), means = c(3, 12, 40), df = c(5, 60, 1e4))
range$tail <- with(range, ptukey(t * sqrt(2), means, df, lower.tail = FALSE))
multivariate <- lapply(c("trt.vs.ctrl", "consec", "eff", "pairwise", "poly"), function(method) {
  contrasts <- contrast(emmeans(lm(y ~ factor(dose) + x + z + a, d[1:24, ]), "dose"), method)
  table <- summary(contrasts, adjust = "none")
  inside <- function(t) pmvt(rep(-t, nrow(table)), rep(t, nrow(table)), df = table$df[1],
    corr = cov2cor(vcov(contrasts)), algorithm = GenzBretz(2e6, 5e-6))
  list(method = method, p_values = 1 - sapply(abs(table$t.ratio), inside))
})
honest <- TukeyHSD(aov(len ~ supp * factor(dose), ToothGrowth), conf.level = 0.9)

lines <- function(items) paste0("[\n", paste(sapply(items, toJSON, auto_unbox = TRUE, digits = I(9),
                                                    na = "string"), collapse = ",\n"), "\n]")
cat('{"data": ', toJSON(d, "columns", na = "null"),
    ',\n"cases": ', lines(suppressMessages(lapply(cases, recorded))),
    ',\n"range": ', toJSON(range, "columns", digits = I(9)),
    ',\n"multivariate": ', lines(multivariate),
    ',\n"teeth": ', toJSON(ToothGrowth, "columns"),
    ',\n"honest": ', lines(lapply(names(honest), function(term)
      list(term = term, rows = I(rownames(honest[[term]])), values = unname(honest[[term]])))),
    "}\n", sep = "")
