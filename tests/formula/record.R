# Record what R's terms() and update() make of random formulas, for test_against_r.py.
#
#   Rscript tests/formula/record.R                        rewrites recorded.json
#   Rscript tests/formula/record.R many.json      2000 2  2,000 rounds from seed 2
#
# Needs the R package jsonlite. The formulas steer clear of what linreg refuses on purpose:
# a power of one variable, and a number in an interaction.

given <- commandArgs(trailingOnly = TRUE)
settings <- replace(c("tests/formula/recorded.json", "200", "1"), seq_along(given), given)
set.seed(as.integer(settings[3]))
options(warn = -1)

columns <- c("y", "a", "b", "c.d", "e f")
data <- as.data.frame(matrix(1, 1, 5, dimnames = list(NULL, columns)), check.names = FALSE)
pick <- function(...) switch(sample(...length(), 1), ...)
joined <- function(...) paste(..., sep = pick("", " "))

arithmetic <- function(depth) {
  if (depth == 0) {
    return(pick("a", "b", "`e f`", "2", "1.50", "100000", "1e-4", ".5", "TRUE", "'u'"))
  }
  inner <- function() arithmetic(sample(depth, 1) - 1)
  pick(
    joined(inner(), pick("+", "-", "*", "/", "^", ":", "%%", "%/%", "%in%", "&", "|"), inner()),
    joined(inner(), pick("+", "-", "*", "/"), inner()),
    joined("(", inner(), pick(">", "<=", "==", "!="), "2)"),
    joined(pick("-", "+", "!"), inner()),
    joined("(", inner(), ")"),
    joined("pmin(", inner(), ",", pick("", "k="), inner(), ")")
  )
}

variable <- function() {
  if (runif(1) < 0.85) return(pick("a", "b", "c.d", "`e f`", "g", "log(a)", "poly(b,2)"))
  paste0("I(", arithmetic(3), ")")
}

algebra <- function(depth, dot) {
  if (depth == 0) return(if (runif(1) < dot) "." else variable())
  inner <- function() algebra(sample(depth, 1) - 1, dot)
  pick(
    joined(inner(), pick("+", "+", "-"), inner()),
    joined(inner(), pick("+", ":", "*"), inner()),
    joined(inner(), pick(":", "*", "/", "%in%"), inner()),
    joined("(", inner(), pick("+", "+", "-", "*"), inner(), pick("", "", "", "-1", "+0"), ")"),
    joined("(", inner(), "+", inner(), "+", inner(), ")^", pick(2, 2, 3))
  )
}

right_side <- function(dot) {
  before <- pick("", "", "", "", "0+", "-1+", "1+", "-", "offset(w)+")
  after <- pick("", "", "", "", "-1", "+0", "+1", "-0", "+offset(log(v))")
  paste0(before, algebra(sample(4, 1) - 1, dot), after)
}

one_line <- function(x) gsub("\n +", "", paste(deparse(x, 500), collapse = "\n"))
described <- function(model) {
  variables <- vapply(as.list(attr(model, "variables"))[-1], one_line, "")
  # R indents further after a break in a bracket that follows another break. linreg does not.
  heading <- deparse(formula(model))
  if (any(startsWith(heading, strrep(" ", 8)))) heading <- NULL
  list(
    text = one_line(formula(model)), terms = I(attr(model, "term.labels")),
    intercept = attr(model, "intercept") == 1, offsets = I(variables[attr(model, "offset")]),
    heading = if (length(heading)) paste(heading, collapse = "\n")
  )
}

cases <- lapply(seq_len(as.integer(settings[2])), function(round) {
  text <- paste(pick("y", "y", "y", "log(y)", "y/a", "y-a", "-y", "y^2", ""), "~", right_side(dot = 0.15))
  # After a dot, R can meet a name too late, order an interaction by accident, and warn of it.
  model <- tryCatch(terms(as.formula(text), data = data), warning = function(w) NULL)
  if (is.null(model)) return(NULL)
  left <- pick("", "", ".", "sqrt(.)", "z", pick("2*.", ".*2", "./2", ".+1", ".-1", "1-.", "-.", ".^2"))
  one_step <- paste(".", pick("+", "-"), pick(variable(), variable(), "offset(w)"))
  change <- paste(if (attr(model, "response")) left, "~", pick(right_side(dot = 0.4), one_step))
  updated <- described(terms(update(formula(model), as.formula(change))))
  list(formula = text, parsed = described(model), change = change, updated = updated)
})

lines <- vapply(Filter(length, cases), jsonlite::toJSON, "", auto_unbox = TRUE, null = "null")
source("tests/readable_json.R")
write_readable(c("[", paste(lines, collapse = ",\n"), "]"), settings[1])
