"""The subset selection lab: best subsets, stepwise searches, and the choice of a size."""

from linreg import load_data, regsubsets

Hitters = load_data("Hitters")

best = regsubsets("Salary ~ .", Hitters)
print(best.summary(), best.criteria(), sep="\n\n")
print({criterion: best.best(criterion) for criterion in ["cp", "bic", "adjr2"]})
best.plot().savefig("subset_selection.png")

# At seven predictors, the three searches part ways.
for method in ["exhaustive", "forward", "backward"]:
    print(f"{method:>10}:", regsubsets("Salary ~ .", Hitters, method=method).model(7).formula)

# The search is redone without each fold, so the error includes that of choosing.
errors = best.cv(10, seed=1).error
print(f"Cross-validation picks {errors.idxmin()} predictors:", best.coef(errors.idxmin()), sep="\n")
