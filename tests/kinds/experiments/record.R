# Records R's analyses of simulated experiments. From the project's root:
#   Rscript tests/kinds/experiments/record.R
suppressMessages({library(car); library(effectsize); library(jsonlite)})
options(useFancyQuotes = FALSE, width = 80, warn = -1)

set.seed(16)
d <- expand.grid(b = c("b1", "b2"), a = c("a1", "a2", "a3"), subject = sprintf("s%02d", 1:12))
n <- nrow(d)
d <- within(d, {
  number <- as.integer(subject)
  group <- factor(c("p", "q", "r")[(number - 1) %% 3 + 1])
  block <- factor(paste0("k", (number - 1) %/% 3 + 1))
  item <- factor(paste0("i", (number + as.integer(a) + 3 * as.integer(b)) %% 7))
  time <- 1.5 * as.integer(a) - 1
  age <- round(rnorm(12, 40, 8), 1)[number]
  x <- round(rnorm(n), 2)
  y <- round(20 + 2 * rnorm(12)[number] + time + (group == "q") * (b == "b2") + x / 2 + rnorm(n), 4)
  u <- round(y / 3 + (group == "r") + rnorm(n), 4)
  v <- round(exp(1 + x / 4 + rnorm(n) / 3), 2)
  w <- sample(1:4, n, TRUE)
  gappy <- replace(y, c(2, 9, 10, 31, 50, 71), NA)
  twice <- 2 * x
})

text <- function(x) paste(sub("\\s+$", "", capture.output(print(x))), collapse = "\n")
numbers <- function(table) {
  table <- as.matrix(table)
  list(rows = I(trimws(rownames(table))), values = signif(unname(table), 10))
}
fitted_by <- function(fitter, case)
  eval(as.call(c(as.name(fitter), lapply(case, str2lang), data = quote(d))))
each <- function(cases, verbs) lapply(cases, function(case) {
  case <- as.list(case)
  names(case)[1] <- "formula"
  c(list(arguments = case), verbs(case))
})
sizes <- function(table) {
  both <- eta_squared(table, alternative = "two.sided", ci = 0.9, verbose = FALSE)
  values <- cbind(eta_squared(table, partial = FALSE, verbose = FALSE)$Eta2, both$Eta2,
                  omega_squared(table, verbose = FALSE)$Omega2, cohens_f(table, verbose = FALSE)$Cohens_f,
                  both$CI_low, both$CI_high, eta_squared(table, verbose = FALSE)$CI_low)
  numbers(`rownames<-`(values, both$Parameter))
}
sum_coded <- function(m) update(m, contrasts = lapply(m$contrasts, function(x) "contr.sum"))

plain <- each(list(
  "y ~ group", "y ~ group * a * b", "gappy ~ group * a", "y ~ x + group", "y ~ 0 + group + b",
  c("y ~ a + group", weights = "w"), "y ~ x + twice + a", "y ~ subject + group * a"
), function(case) {
  m <- fitted_by("aov", case)
  c(list(print = text(m), summary = text(summary(m))),
    if (!anyNA(m$coefficients) && !grepl("0", case$formula))
      list(sizes1 = sizes(anova(m)), sizes2 = sizes(Anova(m)), sizes3 = sizes(Anova(sum_coded(m), type = 3))))
})

balanced <- list(
  "y ~ a + Error(subject)", "y ~ group * a + Error(subject / a)", "y ~ group * a * b + Error(subject / (a * b))",
  "y ~ group * a * b + Error(block / group / a)", "y ~ a + b + Error(subject / (a + b))")
strata <- each(c(balanced, list(
  "gappy ~ group * a + Error(subject / a)", "gappy ~ group * a * b + Error(subject / (a * b))",
  "y ~ a * b + Error(subject + item)", "gappy ~ a + x + Error(subject * b + item * b)",
  "y ~ age + x + group * a + Error(subject)", "y ~ group * time + Error(subject / time)",
  "gappy ~ poly(time, 2) + Error(subject / poly(time, 2))", "y ~ 0 + a + b + Error(subject)",
  "y ~ Error(block / subject)", "I(y - x) ~ a + Error(factor(number))", "y ~ a + Error(block:group)",
  "y ~ block + group * a + Error(block / group)", c("y ~ a + Error(subject)", subset = "group != 'p'")
)), function(case) {
  m <- fitted_by("aov", case)
  tables <- lapply(summary(m), function(stratum) numbers(stratum[[1]]))
  c(list(print = text(m), summary = text(summary(m)), tables = setNames(tables, sub("Error: ", "", names(tables))),
         coef = lapply(Filter(length, coef(m)), numbers)),
    if (case$formula %in% balanced[1:3] && is.null(case$subset)) list(sizes = sizes(m)))
})

tests <- c("Pillai", "Wilks", "Hotelling-Lawley", "Roy")
new <- d[c(3, 20, 41), ]
several <- each(list(
  "cbind(y, u, v) ~ group * a + x", "cbind(gappy, log_v = log(v)) ~ group * b", "cbind(y, u) ~ 0 + group",
  c("cbind(y, u, v) ~ a + x", weights = "w"), "cbind(y, u) ~ x + twice + group", "cbind(y, u) ~ 1"
), function(case) {
  m <- fitted_by("lm", case)
  v <- fitted_by("manova", case)
  wider <- update(m, . ~ . + block)
  full_rank <- !anyNA(coef(m))
  c(list(print = text(m), coef = numbers(coef(m)), predict = numbers(predict(m, new)),
         residuals = numbers(head(residuals(m), 4)), manova = text(v), by_response = text(summary.aov(v))),
    # R's anova and vcov refuse weights.
    if (is.null(case$weights)) list(
      se = I(signif(sqrt(diag(vcov(m))), 10)), covariances = I(signif(vcov(m)[1, ], 10)), anova_text = text(anova(m)),
      anova = sapply(tests, function(test) numbers(anova(m, test = test)), simplify = FALSE),
      nested = text(anova(m, wider)), reversed = text(anova(wider, m, test = "Wilks"))),
    if (!grepl("~ 1", case$formula)) list(manova_summary = text(summary(v, test = "Roy"))),
    if (full_rank) list(Anova2 = text(suppressMessages(Anova(m))),
                        Anova3 = text(Anova(if (is.null(m$contrasts)) m else sum_coded(m), type = 3, test = "Wilks"))))
})
several_in_strata <- each(list("cbind(y, u) ~ group * a + Error(subject)"), function(case)
  list(manova_summary = text(summary(fitted_by("manova", case)))))

levene <- each(list("y ~ group", "gappy ~ group * a", "v ~ a * b"), function(case) {
  formula <- as.formula(case$formula)
  list(text = text(leveneTest(formula, d)), median = unlist(leveneTest(formula, d)[1, ]),
       mean = unlist(leveneTest(formula, d, center = mean)[1, ]))
})

# Means on the errors of their strata. The last design has groups of unequal size.
means <- each(list(
  "y ~ group * a * b + Error(subject / (a * b))", "y ~ group * a * b + Error(block / group / (a * b))",
  c("y ~ group * a + Error(subject / a)", subset = "number > 2")
), function(case) {
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  on.exit(options(old))
  m <- fitted_by("aov", case)
  table <- function(grid) with(summary(grid), numbers(cbind(predict(grid), SE, df)))
  cells <- suppressMessages(emmeans::emmeans(m, ~ group * a))
  c(list(pairs = table(pairs(suppressMessages(emmeans::emmeans(m, ~ a | group))))),
    if (is.null(case$subset)) list(cells = table(cells), all_pairs = table(pairs(cells))))
})

sphericity <- each(list(
  "y ~ group * a * b + Error(subject / (a * b))", "y ~ a + Error(subject / a)", "y ~ a * b + Error(subject / (a * b))"
), function(case) {
  formula <- as.formula(if (grepl("group", case$formula)) "y ~ group + Error(subject / (a * b))"
                        else sub("~.*Error", "~ Error", case$formula))
  s <- summary(suppressMessages(afex::aov_car(formula, d, fun_aggregate = mean))$Anova, multivariate = FALSE)
  list(table = numbers(cbind(unclass(s$sphericity.tests), s$pval.adjustments)))
})

# With three or more contrasts, Mauchly's p-value has a term of second order.
six_cells <- each(list("y ~ cell + Error(subject / cell)"), function(case) with(summary(afex::aov_car(y ~ Error(subject / cell), transform(d, cell = paste0(a, b)))$Anova, multivariate = FALSE),
                  numbers(cbind(unclass(sphericity.tests), pval.adjustments))))

json <- toJSON(mget(c("d", "means", "sphericity", "six_cells", "plain", "strata", "several", "several_in_strata", "levene")),
               dataframe = "columns", auto_unbox = TRUE, digits = NA, na = "null")
source("tests/readable_json.R")
write_readable(json, "tests/kinds/experiments/recorded.json")
