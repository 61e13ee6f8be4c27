# Records mgcv's results. Run it in this folder: Rscript record.R
suppressMessages({library(mgcv); library(jsonlite)})
set.seed(25)
n <- 240
rows <- data.frame(x = runif(n), z = rnorm(n), u = rexp(n), hour = runif(n, 0, 24),
                   g = sample(c("a", "b", "c"), n, TRUE), site = sample(LETTERS[1:12], n, TRUE),
                   w = sample(1:4, n, TRUE))
signal <- with(rows, sin(6 * x) + 0.3 * z^2 + 0.6 * cos(hour * pi / 12) + (g == "b") * x +
                 rnorm(12, sd = 0.5)[factor(site)])
rows <- transform(rows, y = signal + rnorm(n, sd = 0.6), count = rpois(n, w * exp(signal / 2)),
                  event = rbinom(n, 1, plogis(signal - 0.5)), hits = rbinom(n, 8, plogis(signal - 1)),
                  size = rgamma(n, 4, 4 / exp(1 + signal / 3)))
rows[] <- lapply(rows, function(v) if (is.double(v)) round(v, 4) else v)
rows$u[c(3, 50, 90)] <- NA
write.csv(rows, "rows.csv", row.names = FALSE, na = "")
rows <- transform(rows, g = factor(g), site = factor(site))
new <- data.frame(x = c(-0.2, 0.5, 1.3), z = c(0, 4, -1), u = c(1, 2, 9), hour = c(3, 25, -2),
                  g = c("a", "b", "c"), site = c("A", "C", "L"), w = 1:3)
tight <- list(epsilon = 1e-11, newton = list(conv.tol = 1e-10))

fitted_by <- function(formula, family = "gaussian", method = "GCV", weights = NULL, subset = NULL,
                      knots = NULL) {
  chosen <- eval(parse(text = sub("negative.binomial", "negbin", family)))
  used <- if (is.null(subset)) rows else rows[eval(parse(text = subset), rows), ]
  used$.weights <- if (is.null(weights)) 1 else used[[weights]]
  gam(as.formula(formula), chosen, used, weights = .weights, knots = knots, control = tight,
      method = sub("GCV", "GCV.Cp", method))
}

case <- function(formula, ...) {
  m <- fitted_by(formula, ...)
  s <- summary(m)
  predicted <- predict(m, new, se.fit = TRUE)
  terms <- predict(m, new, type = "terms", se.fit = TRUE)
  list(formula = formula, options = if (...length()) list(...) else setNames(list(), character()),
       names = names(coef(m)), coefficients = unname(s$p.table), smooths = unname(s$s.table),
       criterion = unname(m$gcv.ubre), edf = sum(m$edf), deviance = deviance(m),
       figures = c(s$r.sq, s$dev.expl, s$scale), loglik = as.numeric(logLik(m)),
       n_parameters = attr(logLik(m), "df"), predicted = unname(cbind(predicted$fit, predicted$se.fit)),
       term_names = I(colnames(terms$fit)), terms = unname(cbind(terms$fit, terms$se.fit)),
       residuals = unname(head(residuals(m))))
}

cases <- list(
  case("y ~ s(x) + s(z) + g"),
  case("y ~ s(x) + s(z) + g", method = "REML"),
  case("y ~ s(x, k = 30) + s(log(u)) + z", method = "REML", weights = "w", subset = "x < 0.9"),
  case("y ~ s(x, bs = 'cr', k = 6) + s(hour, bs = 'cc')", weights = "w"),
  case("y ~ s(hour, bs = 'cc', k = 8) + s(x)", method = "REML", knots = list(hour = c(0, 24))),
  case("y ~ g + s(x, by = g) + s(z)", method = "REML"),
  case("y ~ g + s(x) + s(x, by = ordered(g))", method = "REML"),
  case("y ~ s(x) + s(z, by = u)", method = "REML"),
  case("y ~ s(x) + s(z, k = 5, fx = TRUE)", method = "REML"),
  case("y ~ s(x) + s(site, bs = 're') + s(g, bs = 're')", method = "REML"),
  case("y ~ 0 + g + s(x)"),
  case("count ~ s(x) + s(z) + offset(log(w))", family = "poisson"),
  case("count ~ s(x) + s(site, bs = 're') + offset(log(w))", family = "poisson", method = "REML"),
  case("count ~ s(x) + s(z) + g", family = "quasipoisson"),
  case("count ~ s(x) + s(z) + g", family = "quasipoisson", method = "REML"),
  case("count ~ s(x) + g", family = "poisson(link = 'sqrt')", method = "REML"),
  case("count ~ s(x) + g", family = "negative.binomial(3)", method = "REML"),
  case("event ~ s(x) + s(z)", family = "binomial", method = "REML"),
  case("cbind(hits, 8 - hits) ~ s(x) + s(z)", family = "binomial(link = 'probit')"),
  case("cbind(hits, 8 - hits) ~ s(x) + s(z)", family = "binomial(link = 'cloglog')", method = "REML"),
  case("size ~ s(x) + s(z)", family = "Gamma(link = 'log')"),
  case("size ~ s(x) + g", family = "Gamma", method = "REML", weights = "w"),
  case("size ~ s(x) + s(z)", family = "inverse.gaussian(link = 'log')", method = "REML"),
  case("size ~ s(x) + s(z)", family = "gaussian(link = 'log')", method = "REML")
)

nested <- function(formulas, ...) {
  table <- do.call(anova, lapply(formulas, fitted_by, ...))
  list(formulas = formulas, options = list(...), table = unname(as.matrix(table)))
}
comparisons <- list(
  nested(c("y ~ x + g", "y ~ s(x) + g", "y ~ s(x) + s(z) + g"), method = "GCV"),
  nested(c("y ~ s(x) + g", "y ~ s(x) + s(z) + g"), method = "REML"),
  nested(c("count ~ s(x)", "count ~ s(x) + s(z) + g"), family = "poisson")
)

m <- fitted_by("y ~ s(x) + s(u) + g")
printed <- lapply(list(fit = m, summary = summary(m), anova = anova(m)),
                  function(shown) gsub("[‘’]", "'", capture.output(print(shown))))
means <- as.data.frame(emmeans::emmeans(m, "g", data = na.omit(rows)))[, c("emmean", "SE", "df")]

# Small fits, in which GCV often has several minima.
small <- lapply(1:40, function(i) {
  picked <- sample(n, 60)
  m <- gam(y ~ s(x) + s(z) + s(hour), data = rows[picked, ])
  list(rows = picked - 1, criterion = unname(m$gcv.ubre))
})

# More distinct values than a thin-plate basis takes for its knots.
x <- (1:3000 * 0.6180339887) %% 1
m <- gam(y ~ s(x), data = data.frame(x, y = sin(7 * x) + sin((1:3000)^2)), method = "REML")
many <- c(sum(m$edf), m$gcv.ubre, deviance(m))

write_json(list(new = new, cases = cases, comparisons = comparisons, printed = printed,
                means = unname(as.matrix(means)), small = small, many = unname(many)),
           "recorded.json", digits = 10, auto_unbox = TRUE, na = "null")
