# Writes recorded.json: Rscript tests/kinds/mixed/linear/record.R
suppressMessages({library(lmerTest); library(emmeans); library(jsonlite)})
folder <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
BOBYQA <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e5))
quietly <- function(work) suppressMessages(suppressWarnings(work))

# Unbalanced rows with three nested groupings, a crossed one, factors and weights.
set.seed(7)
n <- 260
d <- data.frame(room = sample(36, n, TRUE), item = sample(9, n, TRUE), x = round(rnorm(n, 2), 2))
d <- within(d, {
  school <- (room - 1) %/% 3
  town <- school %/% 2
  a <- sample(c("p", "q", "r"), n, TRUE)
  b <- c("u", "v")[school %% 2 + 1]
  w <- sample(3, n, TRUE) / 2
  y <- x + (a == "q") + 1.5 * rnorm(36)[room] + 2 * rnorm(12)[school + 1] + rnorm(n)
  y <- y + 3 * rnorm(6)[town + 1] + rnorm(9)[item] + x * (rnorm(12)[school + 1] + rnorm(9)[item])
  y <- round(y + 0.7 * x * rnorm(36)[room], 2)
})
formulas <- c(
  "y ~ a * b + x + (1 | room)",
  "y ~ a * x + (x | room)",
  "y ~ a + x + (x || room)",
  "y ~ a + b + (1 | town/school/room)",
  "y ~ a * b + x + (x || room) + (x | school)",
  "y ~ a + x + (1 | room) + (x | item)",
  "y ~ b * x + (1 | room) + (x | school) + (x || item)"
)
plain <- function(table) unname(as.matrix(table))
# From Henderson's equations, since predict(se.fit = TRUE) fails on several terms.
prediction_errors <- function(m) {
  both <- as.matrix(cbind(getME(m, "X"), getME(m, "Z") %*% getME(m, "Lambda")))
  penalty <- diag(as.numeric(seq_len(ncol(both)) > length(fixef(m))))
  inverse <- solve(crossprod(both, weights(m) * both) + penalty)
  unname(sigma(m) * sqrt(rowSums(both %*% inverse * both)))
}
recorded <- function(formula, REML = TRUE, weighted = FALSE) quietly({
  call <- list(as.formula(formula), quote(d), REML = REML, control = quote(BOBYQA))
  m <- do.call("lmer", c(call, if (weighted) list(weights = quote(w))))
  effects <- ranef(m)
  variances <- attr(effects[[1]], "postVar")
  found <- list(
    formula = formula, REML = REML, weighted = weighted, loglik = c(logLik(m)),
    coefficients = plain(coef(summary(m))), sdcor = as.data.frame(VarCorr(m))$sdcor,
    ranef = lapply(effects, plain), fitted = unname(head(fitted(m))),
    se_fit = head(prediction_errors(m)),
    first_variances = if (is.list(variances)) variances[[1]][1, 1, ] else variances[1, 1, ],
    anova = lapply(1:3, function(type) plain(anova(m, type = type))),
    ranova = list(rows = rownames(ranova(m)), values = plain(ranova(m)))
  )
  if (!REML || weighted) return(found)
  c(found, list(
    adjusted = plain(coef(summary(m, ddf = "Kenward-Roger"))),
    adjusted_anova = plain(anova(m, ddf = "Kenward-Roger"))
  ))
})
fits <- c(
  lapply(formulas, recorded),
  lapply(formulas[c(2, 7)], recorded, REML = FALSE),
  lapply(formulas[c(2, 6)], recorded, weighted = TRUE)
)

# Small, hard fits. Their rows come from Lehmer's generator, so that Python can make them too.
hard <- function(case) {
  state <- 1 + case * 7919
  uniform <- function(n) vapply(seq_len(n), function(i) (state <<- (state * 48271) %% 2147483647), 0) / 2147483647
  uniform(3)
  groups <- 4 + case %% 7
  n <- groups * (4 + case %% 3)
  g <- c(seq_len(groups), ceiling(groups * uniform(n - groups)^2))
  h <- ceiling(4 * uniform(n))
  x <- qnorm(uniform(n))
  z <- qnorm(uniform(n))
  sizes <- 10^(2 * uniform(3) - 1.3)
  y <- x + sizes[1] * qnorm(uniform(groups))[g] + sizes[2] * x * qnorm(uniform(groups))[g]
  y <- y + sizes[3] * qnorm(uniform(4))[h] * (case %% 5 > 2) + qnorm(uniform(n))
  formula <- c("(x | g)", "(x | g)", "(x + z | g)", "(x | g) + (1 | h)", "(x || g) + (1 | g:h)")
  formula <- as.formula(paste("y ~ x +", formula[case %% 5 + 1]))
  controls <- list(BOBYQA, lmerControl(), lmerControl("Nelder_Mead"))
  min(vapply(controls, function(control) {
    control$calc.derivs <- FALSE
    -2 * c(logLik(quietly(lme4::lmer(formula, data.frame(y, x, z, g, h), case %% 2 == 0, control))))
  }, 0))
}
result <- list(data = d, fits = fits, hard = vapply(0:299, hard, 0))
write_json(result, file.path(folder, "recorded.json"), digits = 10, dataframe = "columns", auto_unbox = TRUE, na = "null")
