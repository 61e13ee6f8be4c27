# Record pls's fits, for test_components.py and test_scores.py.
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
    y_explained = c(pls::R2(fit, "train")$val)[-1],
    scores = unname(unclass(pls::scores(fit))[1:5, 1:4]),
    new_scores = unname(predict(fit, tail(hitters, 2), type = "scores")[, 1:4]),
    loadings = unname(unclass(pls::loadings(fit))[, 1:4])
  )))
})
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "tests/kinds/components/recorded.json")
