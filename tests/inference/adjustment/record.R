# Records R's p.adjust. From the project's root: Rscript tests/inference/adjustment/record.R
set.seed(2)
sets <- list(0.03, c(0.04, 0.03), c(0.02, NA, 0.02, 0.5, 0, 1), round(runif(12)^3, 4), round(runif(9) / 10, 3))
cases <- lapply(sets, function(p) sapply(p.adjust.methods, p.adjust, p = p, simplify = FALSE))
source("tests/readable_json.R")
write_readable(jsonlite::toJSON(cases, digits = 12, na = "null"), "tests/inference/adjustment/recorded.json")
