# Record what step(), leaps and boot::cv.glm() give on made-up data, for test_selection_against_r.py.
#
#   Rscript tests/selection/record.R                      rewrites recorded.json
#   Rscript tests/selection/record.R many.json      300   adds 300 random calls of step()
#
# Needs the R packages leaps, boot and jsonlite.

library(splines)
given <- commandArgs(trailingOnly = TRUE)
settings <- replace(c("tests/selection/recorded.json", "0"), seq_along(given), given)
set.seed(1)
options(warn = -1, width = 80)

n <- 60
d <- data.frame(
  a = rnorm(n), b = rnorm(n), c = rnorm(n), e = rnorm(n),
  f = sample(c("p", "q", "r"), n, TRUE), g = sample(c("u", "v"), n, TRUE),
  w = runif(n, 0.5, 2), o = runif(n), fold = rep_len(1:4, n)
)
d$b <- d$b + d$a / 2
signal <- with(d, a - b / 2 + (f == "q") + a * (g == "v") + c / 5)
d$y <- 3 + signal + rnorm(n)
d$yes <- rbinom(n, 1, plogis(signal))
d$count <- rpois(n, exp(signal / 3 + d$o))
d$size <- rgamma(n, 5, 5 / exp(signal / 4))
numbers <- sapply(d, is.double)
d[numbers] <- round(d[numbers], 2)
d$twin <- round(d$a + d$b, 2)
d$gappy <- replace(d$e + round(d$y / 4, 2), c(3, 17, 40), NA)

# `model` has the arguments of lm or glm, with weights, offset and subset as text.
fitted_by_r <- function(model, rows = d) {
  fitter <- if (is.null(model$family)) "lm" else "glm"
  if (!is.null(model$link)) model$family <- get(model$family)(model$link)
  model$link <- NULL
  code <- intersect(names(model), c("formula", "weights", "offset", "subset"))
  model[code] <- lapply(model[code], str2lang)
  assign("rows", rows, globalenv())
  eval(as.call(c(as.name(fitter), model, data = quote(rows))), globalenv())
}

stepped <- function(model, ..., rows = d) {
  options <- asked <- list(...)
  if (!is.null(options$scope)) {
    asked$scope <- if (is.list(options$scope)) lapply(options$scope, as.formula) else as.formula(options$scope)
  }
  trace <- capture.output(chosen <- do.call(step, c(list(fitted_by_r(model, rows)), asked)))
  list(model = model, options = options, trace = paste(trace, collapse = "\n"), coef = as.list(coef(chosen)))
}
model <- function(formula, ...) list(formula = formula, ...)

steps <- list(
  stepped(model("y ~ a + b + c + e + f + g")),
  stepped(model("y ~ a * g + f * e + c"), k = log(n)),
  stepped(model("y ~ 1"), scope = "~ a * g + b + f + e", direction = "forward"),
  stepped(model("y ~ e + g"), scope = list(lower = "~ e", upper = "~ a * g + e + f")),
  stepped(model("y ~ g + a"), scope = "~ .^2"),
  stepped(model("y ~ e + c + a"), scope = list(lower = "~ e")),
  stepped(model("y ~ e + c + a"), direction = "both"),
  stepped(model("y ~ 0 + g + f + e")),
  stepped(model("y ~ 0 + e"), scope = "~ . + g + f"),
  stepped(model("y ~ a + b + twin + e")),
  stepped(model("y ~ a + b"), scope = "~ . + twin + f"),
  stepped(model("y ~ a + e + f", weights = "w", offset = "o", subset = "c > -1")),
  stepped(model("y ~ poly(a, 2) + ns(e, 3) + offset(o)")),
  stepped(model("y ~ a + e + gappy"), rows = na.omit(d)),
  stepped(model("yes ~ a + e + f + c", family = "binomial")),
  stepped(model("yes ~ 1", family = "binomial"), scope = "~ a * g + e"),
  stepped(model("count ~ e + g:c - 1", family = "poisson"), scope = "~ . + e * f"),
  stepped(model("size ~ b + e", family = "Gamma", link = "log"), k = 4),
  stepped(model("count ~ a + b + twin + e + offset(o)", family = "poisson")),
  stepped(model("size ~ a + e + f", family = "Gamma", link = "log")),
  stepped(model("y ~ a + e", family = "gaussian", weights = "w"), scope = "~ . + f", k = 3)
)

random_step <- function() {
  terms <- c("a", "b", "c", "e", "f", "g", "twin", "a*g", "f*g", "e*f", "a:b", "g:c", "poly(o, 2)")
  some <- function(most) paste(sample(terms, sample(most, 1)), collapse = " + ")
  family <- sample(c("lm", "lm", "lm", "binomial", "poisson", "Gamma"), 1)
  response <- c(lm = "y", binomial = "yes", poisson = "count", Gamma = "size")[[family]]
  start <- model(paste(response, "~", some(4), if (runif(1) < 0.2) "- 1"))
  if (family != "lm") start$family <- family
  if (family == "Gamma") start$link <- "log"
  if (family == "lm" && runif(1) < 0.3) start$weights <- "w"
  scope <- list(NULL, paste("~ . +", some(5)), paste("~", some(3), "+ ."), paste("~", some(6)))
  options <- list(direction = sample(c("both", "both", "backward", "forward"), 1), k = sample(c(1, 2, 4), 1))
  options$scope <- scope[[sample(4, 1)]]
  tryCatch(do.call(stepped, c(list(start), options)), error = function(e) NULL)
}

searched <- function(formula, ...) {
  options <- asked <- list(...)
  names(asked) <- sub("_", ".", names(asked))
  if (!is.null(asked$weights)) asked$weights <- d[[asked$weights]]
  if (is.null(asked$nvmax)) asked$nvmax <- 20
  x <- model.matrix(as.formula(formula), d)
  intercept <- colnames(x)[1] == "(Intercept)"
  if (intercept) x <- x[, -1]
  for (forced in intersect(names(asked), c("force.in", "force.out"))) {
    asked[[forced]] <- match(asked[[forced]], colnames(x))
  }
  found <- do.call(leaps::regsubsets, c(list(x, d$y, intercept = intercept), asked))
  figures <- summary(found)
  sizes <- rowSums(figures$which)
  c(
    list(formula = formula, options = options, text = paste(capture.output(figures), collapse = "\n")),
    figures[c("rss", "rsq", "adjr2", "cp", "bic")],
    list(coef = as.list(coef(found, match(max(sizes), sizes))))
  )
}

wide <- "y ~ a + b + c + e + f + g"
searches <- list(
  searched(wide),
  searched(wide, method = "forward", nvmax = 4),
  searched(wide, method = "backward", nvmax = 4),
  searched(wide, nbest = 3, nvmax = 3),
  searched(wide, nbest = 2, nvmax = 3, method = "forward"),
  searched(wide, force_in = "e", nvmax = 4),
  searched(wide, force_in = c("c", "gv"), method = "forward"),
  searched(wide, force_out = "a", nvmax = 4),
  searched(wide, force_in = "e", force_out = "b", method = "backward", nvmax = 4),
  searched(wide, weights = "w"),
  searched("y ~ 0 + a + b + c + f"),
  searched("y ~ poly(a, 2) + b * g", nvmax = 3)
)

validated <- function(model) {
  held_out <- function(fold) {
    test <- d[d$fold == fold, ]
    fit <- fitted_by_r(model, d[d$fold != fold, ])
    test[[all.vars(formula(fit))[1]]] - predict(fit, test, type = "response")
  }
  as_glm <- fitted_by_r(modifyList(list(family = "gaussian"), model))
  list(
    model = model,
    by_fold = sapply(1:4, function(fold) mean(held_out(fold)^2)),
    loo = boot::cv.glm(d, as_glm)$delta[1]
  )
}

validations <- lapply(FUN = validated, list(
  model("y ~ a * g + f"),
  model("y ~ poly(a, 3) + scale(b)"),
  model("y ~ 0 + poly(a, 2)"),
  model("y ~ ns(a, df = 3) + bs(b, df = 4)"),
  model("y ~ a + offset(o)", weights = "w"),
  model("yes ~ a + f", family = "binomial"),
  model("count ~ ns(a, 2)", family = "poisson", offset = "o")
))

random <- Filter(length, replicate(as.integer(settings[2]), random_step(), simplify = FALSE))
lines <- function(cases) {
  each <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = I(11), na = "null")
  paste0("[\n", paste(each, collapse = ",\n"), "\n]")
}
source("tests/readable_json.R")
write_readable(path = settings[1], sprintf(
  '{"data": %s,\n"steps": %s,\n"searches": %s,\n"validations": %s}',
  jsonlite::toJSON(as.list(d), na = "null"), lines(c(steps, random)), lines(searches), lines(validations)
))
