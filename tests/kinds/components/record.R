# Record pls's fits, for test_components.py.
#
#   Rscript tests/kinds/components/record.R
#
# Needs the R packages pls and jsonlite.

hitters <- na.omit(read.csv("data/Hitters.csv"))
columns <- c("AtBat", "Hits", "HmRun", "Walks", "Years", "CAtBat", "CHits", "CRuns", "Errors")
cases <- expand.grid(method = c("pcr", "plsr"), scale = c(FALSE, TRUE), rows = c(263, 7), stringsAsFactors = FALSE)
lines <- sapply(split(cases, seq_len(nrow(cases))), function(case) {
  data <- head(hitters[c(columns, "Salary")], case$rows)
  fit <- getExportedValue("pls", case$method)(Salary ~ ., data = data, scale = case$scale)
  slopes <- fit$coefficients[, 1, ] / if (case$scale) fit$scale else 1
  jsonlite::toJSON(auto_unbox = TRUE, digits = I(12), c(case, list(
    columns = columns,
    coefficients = unname(rbind(mean(data$Salary) - colMeans(data[columns]) %*% slopes, slopes)),
    x_explained = unname(cumsum(pls::explvar(fit))) / 100,
    y_explained = c(pls::R2(fit, "train")$val)[-1]
  )))
})
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "tests/kinds/components/recorded.json")
