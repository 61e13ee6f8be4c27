# Writes recorded.json. Run it from this folder: Rscript record.R
set.seed(7)
n <- 90
y <- sample(c("a", "b", "c"), n, TRUE, c(0.45, 0.3, 0.25))
d <- data.frame(y = factor(y), x = round(rnorm(n, y == "b", 1 + (y == "c")), 2),
                z = round(rexp(n) + (y == "c") + 0.1, 2), g = factor(sample(c("p", "q", "r"), n, TRUE)))
f <- y ~ x + log(z) + g
plain <- function(x) unname(as.matrix(x))
linear <- MASS::lda(f, d, prior = c(0.2, 0.3, 0.5))
twice <- suppressWarnings(MASS::lda(y ~ x + z + I(x + z), d))
grid <- round(d[c("x", "z")])
set.seed(3)
votes <- lapply(c(1, 4, 7), function(k) class::knn(grid[1:60, ], grid[61:90, ], d$y[1:60], k))
jsonlite::write_json(list(
  data = as.list(d), lda = plain(predict(linear)$posterior), scores = plain(predict(linear)$x),
  collinear = plain(twice$scaling), qda = plain(predict(MASS::qda(f, d))$posterior),
  naive_bayes = plain(predict(e1071::naiveBayes(y ~ x + z + g, d, laplace = 1), d, type = "raw")),
  printout = capture.output(MASS::qda(y ~ x + g, data = d)),
  votes = votes, next_draw = runif(1)
), "recorded.json", digits = NA)
