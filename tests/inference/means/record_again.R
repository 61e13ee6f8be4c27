# Records emmeans' comparisons of some means, and of contrasts:
# Rscript record_again.R > recorded_again.json
suppressMessages({library(emmeans); library(jsonlite)})
d <- warpbreaks[-c(1, 2, 20, 50), ]
means <- emmeans(lm(breaks ~ wool * tension, d), ~ tension | wool)
rates <- emmeans(glm(breaks ~ wool * tension, poisson, d), ~ tension | wool, type = "response")
tables <- list(
  some = pairs(subset(means, tension != "M"), by = "wool"),  # subset() forgets the groups
  picked = pairs(means[c(6, 1, 2)], by = NULL),
  regrouped = pairs(means, by = "tension"),
  interaction = pairs(pairs(means), by = "contrast"),
  trends = pairs(contrast(means, "poly"), by = "contrast"),
  some_contrasts = pairs(pairs(means)[c(1, 4, 5)], by = NULL),
  own = contrast(pairs(means), list(sum = c(1, 1, 0))),
  ratios = pairs(pairs(rates), by = "contrast"))
numbers <- function(table) {
  table <- as.data.frame(summary(table))
  unname(as.matrix(table[c(intersect(c("estimate", "ratio"), names(table)), "SE", "p.value")]))
}
cat(toJSON(c(list(data = d), lapply(tables, numbers)), dataframe = "columns", digits = I(10)), "\n")
