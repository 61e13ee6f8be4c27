# Writes recorded.json. Run it from this folder: Rscript record.R
set.seed(11)
n <- 150
d <- data.frame(x = round(rnorm(n), 2), g = factor(sample(c("p", "q", "r"), n, TRUE)),
                w = sample(3, n, TRUE), o = round(runif(n), 2), site = rep(1:15, 10))
d$y <- cut(d$x + (d$g == "q") + rlogis(n), c(-Inf, -1, 0.3, 1.5, Inf), labels = FALSE)
d$f <- factor(d$y)
plain <- function(x) unname(as.matrix(x))
m <- nnet::multinom(f ~ x + g, d, weights = w, reltol = 1e-16, maxit = 5000, trace = FALSE)
means <- summary(emmeans::emmeans(nnet::multinom(f ~ x + g, d, reltol = 1e-16, trace = FALSE), ~ g | f))
ordinal <- sapply(c("logit", "probit", "cloglog", "loglog"), simplify = FALSE, function(link) {
  fit <- ordinal::clm(f ~ x + g + offset(o), data = d, weights = w, link = link)
  list(table = plain(coef(summary(fit))[c(4:6, 1:3), 1:2]), confint = plain(confint(fit)), bic = BIC(fit))
})
p <- MASS::polr(f ~ x + g, d, Hess = TRUE, control = list(reltol = 1e-15))
slopes <- marginaleffects::avg_slopes(p, variables = "x")
latent <- summary(emmeans::emmeans(p, ~ g))
# Brant's statistic for all the slopes, from a glm at each threshold.
X <- model.matrix(~ x + g, d)
fits <- lapply(1:3, function(k) glm(y > k ~ x + g, binomial, d, epsilon = 1e-14))
block <- function(j, k) {
  both <- fitted(fits[[max(j, k)]]) - fitted(fits[[j]]) * fitted(fits[[k]])
  vcov(fits[[j]]) %*% crossprod(X * both, X) %*% vcov(fits[[k]])
}
V <- do.call(rbind, lapply(1:3, function(j) do.call(cbind, lapply(1:3, block, j = j))))
L <- cbind(1, -diag(2)) %x% diag(4)[-1, ]
gaps <- L %*% unlist(lapply(fits, coef))
# The score statistic against slopes for each threshold, by numerical derivatives.
equal <- ordinal::clm(f ~ x + g + offset(o), data = d, weights = w)
chances <- function(b) c(t(apply(cbind(0, plogis(X %*% matrix(b, 4) - d$o), 1), 1, diff)))
at <- c(rbind(equal$alpha, matrix(-equal$beta, 3, 3)))
J <- numDeriv::jacobian(chances, at) / chances(at)
U <- crossprod(J, c(d$w * outer(d$y, 1:4, "==")))
jsonlite::write_json(list(
  data = as.list(d[names(d) != "f"]), coef = plain(coef(m)), bic = BIC(m),
  errors = plain(summary(m)$standard.errors), fitted = plain(fitted(m))[1:5, ],
  nested = unlist(anova(update(m, . ~ x), m)[2, c(2, 3, 5, 6)]), means = cbind(means$prob, means$SE),
  ordinal = ordinal, slopes = cbind(slopes$estimate, slopes$std.error),
  latent = cbind(latent$emmean, latent$SE),
  clustered = unname(sqrt(diag(sandwich::vcovCL(p, cluster = d$site, type = "HC0")))),
  score = drop(crossprod(U, solve(crossprod(J * d$w * chances(at), J), U))),
  brant = drop(crossprod(gaps, solve(L %*% V %*% t(L), gaps)))
), "recorded.json", digits = NA)
