# Do the labs' steps in R, and record the text that each script in examples/ must then print.
#
#   Rscript tests/examples/record.R
#
# Needs the R packages ISLR2, boot, leaps, glmnet, pls and jsonlite.

source("tests/readable_json.R")
for (package in c("ISLR2", "boot", "leaps", "glmnet", "pls", "splines")) {
  suppressMessages(library(package, character.only = TRUE))
}
line <- function(form, values, title = NULL) paste(c(title, sprintf(form, values)), collapse = " ")

# Chapter 3
simple <- lm(medv ~ lstat, Boston)
f <- summary(simple)$fstatistic
intercept <- coef(summary(simple))[1, ]
curved <- anova(lm(medv ~ lstat + age, Boston), lm(medv ~ poly(lstat, 2) + age, Boston))
islr3 <- c(
  sprintf("F-statistic: %.1f on %d and %d DF", f[1], f[2], f[3]),
  line("%d", which.max(hatvalues(simple)) - 1, "most leverage:")
)
islp3 <- c(
  sprintf("intercept %.4f %.3f %.3f", intercept[1], intercept[2], intercept[3]),
  line("%.6f", curved$F[2]),
  line("%.8f", predict(simple, list(lstat = 5), interval = "prediction")[2])
)

# Chapter 4
market <- glm(Direction ~ . - Year - Today, binomial, Smarket)
early <- update(market, ~ Lag1 + Lag2, subset = Year < 2005)
accuracy <- function(fit, rows) mean((predict(fit, rows) > 0) == (rows$Direction == "Up"))
buyers <- suppressWarnings(glm(Purchase ~ ., binomial, Caravan[-(1:1000), ]))
called <- predict(buyers, Caravan[1:1000, ], type = "response") > 0.25
riders <- lm(bikers ~ mnth + hr + workingday + temp + weathersit, Bikeshare,
             contrasts = list(mnth = "contr.sum", hr = "contr.sum"))
lag <- coef(summary(market))["Lag1", ]
islr4 <- c(
  line("%.1f", AIC(market), "AIC:"),
  line("%.4f", accuracy(market, Smarket), "accuracy"),
  line("%.4f", accuracy(early, subset(Smarket, Year == 2005)), "accuracy"),
  line("%d", table(called, Caravan$Purchase[1:1000])[1, ], "Predicted No"),
  sprintf("in %.1f%% of hours", 100 * mean(fitted(riders) < 0))
)
islp4 <- c(
  sprintf("Lag1 %.4f %.3f %.3f %.3f", lag[1], lag[2], lag[3], lag[4]),
  line("%.4f", coef(riders)[1]),
  line("%.4f", -sum(coef(riders)[2:12]), "December:")
)

# Chapter 5
cars <- lapply(1:10, function(k) eval(bquote(glm(mpg ~ poly(horsepower, .(k)), data = Auto))))
validated <- function(seed) {
  set.seed(seed)
  train <- sample(392, 196)
  missed <- function(fit) (Auto$mpg - predict(update(fit, data = Auto[train, ]), Auto))[-train]
  line("%#.7g", sapply(cars[1:3], function(fit) mean(missed(fit)^2)), sprintf("seed %d:", seed))
}
resampled <- function(data, statistic, forms) {
  found <- boot(data, statistic, 1000)
  sprintf(forms, mean(found$t[, 1]) - found$t0[1], sd(found$t[, 1]))
}
share <- function(returns, rows) {
  v <- cov(returns[rows, ])
  (v[2, 2] - v[1, 2]) / (v[1, 1] + v[2, 2] - 2 * v[1, 2])
}
coefficients_of <- function(formula) function(data, rows) coef(lm(formula, data[rows, ]))
straight <- coefficients_of(mpg ~ horsepower)
islr5 <- c(validated(1), validated(2), line("%#.7g", cv.glm(Auto, cars[[1]])$delta, "adjusted:"))
set.seed(17)
islr5 <- c(islr5, line("%#.7g", sapply(cars, function(fit) cv.glm(Auto, fit, K = 10)$delta[1])))
set.seed(7)
islr5 <- c(
  islr5,
  line("%#.7g", c(share(Portfolio, 1:100), share(Portfolio, sample(100, replace = TRUE)))),
  resampled(Portfolio, share, "%.7g %.7g")
)
set.seed(1)
islr5 <- c(
  islr5,
  replicate(2, line("%#.7g", straight(Auto, sample(392, replace = TRUE)))),
  resampled(Auto, straight, "%.10f %.9f")
)
set.seed(1)
islr5 <- c(islr5, resampled(Auto, coefficients_of(mpg ~ horsepower + I(horsepower^2)), "%e %.10f"))

# Chapter 6
players <- na.omit(Hitters)
x <- model.matrix(Salary ~ ., players)
y <- players$Salary
best <- summary(regsubsets(Salary ~ ., players, nvmax = 19))
by_size <- function(train) {
  search <- regsubsets(Salary ~ ., players[train, ], nvmax = 19)
  sapply(lapply(1:19, coef, object = search), function(b) mean((y - x[, names(b)] %*% b)[!train]^2))
}
set.seed(1)
one_half <- by_size(sample(c(TRUE, FALSE), 263, replace = TRUE))
set.seed(1)
folds <- sample(rep(1:10, length = 263))
set.seed(1)
train <- sample(263, 131)
test_error <- function(predicted) mean((c(predicted) - y[-train])^2)
penalized <- function(name, alpha) {
  set.seed(1)
  s <- cv.glmnet(x[train, -1], y[train], alpha = alpha)$lambda.min
  path <- glmnet(x[train, -1], y[train], alpha = alpha, lambda = 10^seq(10, -2, length = 100),
                 control = list(thresh = if (alpha) 1e-7 else 1e-12))
  sprintf("%s: lambda %.7g, test error %.1f", name, s, test_error(predict(path, x[-train, -1], s)))
}
on_components <- function(name) {
  set.seed(1)
  fit <- get(name)(Salary ~ ., data = players[train, ], scale = TRUE, validation = "CV")
  k <- which.min(MSEP(fit, "CV")$val) - 1
  sprintf("%s: ncomp %d, test error %.1f", name, k, test_error(predict(fit, players[-train, ], k)))
}
set.seed(2)
principal <- pcr(Salary ~ ., data = players, scale = TRUE, validation = "CV")
roots <- RMSEP(principal)$val[, 1, ]
islr6 <- c(
  with(best, sprintf("{'adjr2': %d, 'cp': %d, 'bic': %d}", which.max(adjr2), which.min(cp), which.min(bic))),
  line("%.1f", one_half, "Validation errors:"),
  line("%.1f", rowMeans(sapply(1:10, function(k) by_size(folds != k))), "10-fold errors:"),
  penalized("ridge", 0), penalized("lasso", 1),
  line("%.1f", roots[1, 2:4], sprintf("CV %.0f", roots[1, 1])),
  line("%.1f", roots[2, 2:4], sprintf("adjCV %.0f", roots[2, 1])),
  on_components("pcr"), on_components("plsr")
)
z <- scale(x[, -1]) * sqrt(263 / 262)
ridge_length <- function(lambda) {
  penalty <- 263 * lambda / sqrt(mean((y - mean(y))^2))
  sqrt(sum(solve(crossprod(z) + diag(penalty, 19), crossprod(z, y))^2))
}
islp6 <- c(
  sprintf("coefficients: %.2f", sapply(10^seq(8, -2, length = 100)[c(40, 60)], ridge_length)),
  line("%.5f", explvar(principal)[1])
)

# Chapter 7
f_of_square <- function(terms) do.call(anova, lapply(terms, function(t) lm(reformulate(t, "wage"), Wage)))$F[2]
degrees <- f_of_square(sprintf("poly(age, %d)", 1:5))
knots <- attr(bs(Wage$age, df = 6), "knots")
shown_knots <- sprintf("[%g, %g. , %g. ]", knots[1], knots[2], knots[3])
islr7 <- c(
  line("%.5f", coef(lm(wage ~ poly(age, 4), Wage))[2]),
  line("%.4f", degrees),
  line("%.4f", f_of_square(sprintf("education + poly(age, %d)", 1:3))),
  line("%.6f", coef(lm(wage ~ cut(age, 4), Wage))[2]),
  shown_knots
)
islp7 <- c(
  line("%.6f", degrees),
  line("%.4f", coef(lm(wage ~ 0 + cut(age, c(0, knots, Inf)), Wage))[2]),
  line("%.4f", coef(lm(wage ~ cut(age, c(0, knots, Inf), right = FALSE), Wage))[2]),
  shown_knots
)

# Chapter 13
managers <- sapply(Fund, function(x) t.test(x)$p.value)
paired <- t.test(Fund[[1]], Fund[[2]], paired = TRUE)
tukey <- TukeyHSD(aov(values ~ ind, stack(Fund[1:5])))$ind
genes <- with(Khan, rbind(xtrain, xtest)[order(c(ytrain, ytest)), ])[sort(with(Khan, c(ytrain, ytest))) %in% c(2, 4), ]
pooled <- function(x) t.test(x[1:29], x[30:54], var.equal = TRUE)
size <- function(x) abs(pooled(x)$statistic)
figures <- function(test) grep("^t = ", capture.output(test), value = TRUE)
both13 <- c(line("%.7g", tukey[1, ], "Manager2-Manager1"), figures(pooled(genes[, 11])))
discoveries <- sum(p.adjust(managers, "BH") <= 0.1)
set.seed(6)
islr13 <- c(
  both13, figures(t.test(rnorm(10) + 0.5)), figures(paired),
  line("%.8f", p.adjust(managers[1:5], "holm"), "holm:"), line("%d", discoveries, "BH:")
)
set.seed(1)
islr13 <- c(islr13, line("%.4f", mean(replicate(10000, size(sample(genes[, 11]))) >= size(genes[, 11])), "permutation:"))
set.seed(1)
chosen <- sample(2308, 100)
observed <- apply(genes[, chosen], 2, size)
null <- apply(genes[, chosen], 2, function(x) replicate(100, size(sample(x))))
rates <- sapply(observed, function(cut) sum(null >= cut) / 100 / sum(observed >= cut))
islr13 <- c(islr13, line("%d", sort(chosen[observed >= min(observed[rates <= 0.2])]), "FDR 0.2:"))
islp13 <- c(both13, line("%.8f", paired$p.value, "Paired:"), line("%d", discoveries, "fdr_bh:"))

shown <- mget(c("islr13", "islp13", paste0("islr", 3:7), paste0("islp", c(3, 4, 6, 7))))
names(shown) <- sub("(\\d)", "/chapter\\1", names(shown))
write_readable(jsonlite::toJSON(shown), "tests/examples/recorded.json", width = 100)
