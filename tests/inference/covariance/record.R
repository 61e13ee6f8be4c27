# Records R's sandwiches and the tests that use them. From the project's root:
#   Rscript tests/inference/covariance/record.R
suppressMessages({library(car); library(sandwich); library(lmtest); library(jsonlite); library(fixest)})
options(warn = -1)
set.seed(5)
n <- 96
d <- data.frame(firm = rep(1:12, each = 8), year = rep(1:8, 12), shop = sample(letters[1:7], n, TRUE),
                x = round(rnorm(n), 2), z = round(rnorm(n), 2), u = round(rnorm(n), 2),
                w = sample(1:4, n, TRUE), event = c(1, rep(0, n - 1)))
d$y <- round(d$x + d$x^2 / 4 + sin(d$firm) + cos(d$year) + rnorm(n), 2)
d$count <- rpois(n, exp(1 + d$x / 3))
d$twin <- d$x + d$z

clustered <- function(m, by) vcovCL(m, by, type = "HC1", fix = TRUE)
reset <- function(m, covariance) {
  d$f <- fitted(m)
  wider <- lm(y ~ x + z + I(f^2) + I(f^3), d, weights = w)
  linearHypothesis(wider, c("I(f^2)", "I(f^3)"), vcov. = covariance(wider))$F[2]
}
line <- lm(y ~ x, d)
weighted <- lm(y ~ x + z, d, weights = w)
absorbed <- lm(y ~ x + factor(firm), d)
aliased <- drop1(lm(y ~ x + z + shop + twin + u + factor(firm) + I(firm > 6), d))
# fixest's defaults, but with each grouping's own G / (G - 1).
by_fixest <- function(m, by) vcov(m, cluster = by, ssc = ssc(G.df = "conventional"), vcov_fix = FALSE)["x", "x"]
d$state <- (d$firm - 1) %/% 2
d$late <- d$year > 4
d$some <- d$w * (d$firm != 3)
nested <- list(
  firm = by_fixest(feols(y ~ x | firm, d), ~ firm),
  state = by_fixest(feols(y ~ x | firm, d), ~ state),
  coarser = by_fixest(feols(y ~ x | state, d), ~ firm),
  years = by_fixest(feols(y ~ x | firm + year, d), ~ firm),
  two_way = by_fixest(feols(y ~ x | firm, d), ~ firm + year),
  both = by_fixest(feols(y ~ x | firm + year, d), ~ firm + year),
  cells = by_fixest(feols(y ~ x | firm^late, d), ~ firm),
  overlapping = by_fixest(feols(y ~ x | firm + state^late, d), ~ state),
  slopes = by_fixest(feols(y ~ x | firm[z], d), ~ firm),
  weighted = by_fixest(feols(y ~ x | firm, d, weights = ~ some, notes = FALSE), ~ firm),
  poisson = by_fixest(fepois(count ~ x | firm, d, glm.tol = 1e-12), ~ firm))
json <- toJSON(list(
  data = d,
  two_way = clustered(line, ~ firm + year),
  three_way = clustered(line, ~ firm + year + shop),
  weighted = clustered(weighted, ~ firm + shop),
  poisson = clustered(glm(count ~ x, poisson, d), ~ firm + year),
  combination = clustered(line, interaction(d$shop, d$year, drop = TRUE)),
  indefinite = clustered(lm(y ~ x + z + u + shop, d), ~ firm + year),
  nested = nested,
  dummies = sapply(c(~ firm, ~ firm + year), function(by) clustered(absorbed, by)["x", "x"]),
  event = vcovHC(lm(y ~ x + event, d), "HC1")[1:2, 1:2],
  without_event = vcovHC(lm(y ~ x, d[-1, ]), "HC3"),
  reset = list(HC3 = reset(weighted, vcovHC), cluster = reset(weighted, function(m) clustered(m, d$firm)),
               HAC = reset(weighted, function(m) NeweyWest(m, 3, prewhite = FALSE))),
  aliased = list(df = aliased$Df[-1], rss = aliased$RSS[-1])
), digits = 12, dataframe = "columns", auto_unbox = TRUE)
source("tests/readable_json.R")
write_readable(json, "tests/inference/covariance/recorded.json")
