# Record what R draws, for test_random_stream.py.
#
#   Rscript tests/random_stream/record.R                rewrites recorded.json
#   Rscript tests/random_stream/record.R many.json 40   40 seeds for each call
#
# Needs the R package jsonlite. A long draw is kept as its first and last values. The uniform
# number that follows each draw shows that it used up the right amount of the stream.

given <- commandArgs(trailingOnly = TRUE)
settings <- replace(c("tests/random_stream/recorded.json", "1"), seq_along(given), given)

# `prob` is a pattern, repeated to the length of x.
draw <- function(x, size, replace = FALSE, prob = NULL) {
  list(verb = "sample", arguments = list(x = x, size = size, replace = replace, prob = prob))
}
tied <- c(3, 1, 1, 2, 0, 3, 5)
calls <- list(
  draw(1, 1), draw(1, 4, TRUE), draw(2, 2), draw(9, 0), draw(9, 1), draw(64, 64), draw(65, 65),
  draw(392, 196), draw(32768, 9), draw(32769, 9), draw(70000, 70000), draw(1e7, 9000),
  draw(1e7 + 1, 9000), draw(1e7 + 1, 1), draw(1e10, 9), draw(6, 500, TRUE), draw(65536, 9, TRUE),
  draw(2^31, 9, TRUE), draw(2^32 + 1, 9, TRUE), draw(4e15, 9, TRUE),
  draw(3, 30, TRUE, c(2, 5, 3)), draw(2, 30, TRUE, 1), draw(10, 30, TRUE, 1),
  draw(40, 90, TRUE, tied), draw(200, 90, TRUE, 1:3), draw(201, 90, TRUE, 1:3),
  draw(300, 90, TRUE, c(1, 100)), draw(256, 90, TRUE, 1), draw(777, 90, TRUE, 0.1),
  draw(1000, 900, TRUE, tied), draw(1000, 1, FALSE, tied), draw(1000, 2, FALSE, tied),
  draw(5, 5, FALSE, c(0.1, 0.4, 0.2, 0.25, 0.05)), draw(14, 12, FALSE, tied),
  draw(40000, 90, TRUE, tied), draw(1000, 700, FALSE, tied), draw(30, 30, FALSE, 1),
  list(verb = "runif", arguments = list(n = 2000)),
  list(verb = "runif", arguments = list(n = 7, min = c(-1, 2), max = c(2, 2, 9))),
  list(verb = "rnorm", arguments = list(n = 2000)),
  list(verb = "rnorm", arguments = list(n = 7, mean = 1:7, sd = c(0.5, 0, 3))),
  draw(20000, 5100, FALSE, c(1e11, 1, 2, 3))
)

set.seed(1)
seeds <- sample(-5000:5000, length(calls) * as.integer(settings[2]))
seeds[5:7] <- c(0, 2^31 - 1, 1 - 2^31)
lines <- mapply(function(call, seed) {
  arguments <- call$arguments
  if (!is.null(arguments$prob)) arguments$prob <- rep_len(arguments$prob, arguments$x)
  set.seed(seed)
  drawn <- do.call(call$verb, arguments)
  case <- c(call, list(seed = seed, first = I(head(drawn, 8)), last = I(tail(drawn, 8)), following = runif(1)))
  jsonlite::toJSON(case, auto_unbox = TRUE, digits = I(17), null = "null")
}, calls, seeds)
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), settings[1])
