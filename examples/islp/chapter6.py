"""The Python edition's lab on model selection and regularization (6.5). It needs scikit-learn."""

import numpy as np
from sklearn.model_selection import KFold

from linreg import lasso, lm, load_data, pcr, plsr, regsubsets, ridge

Hitters = load_data("Hitters").dropna()
folds = KFold(5, shuffle=True, random_state=0)

# Forward selection, stopped by Cp, and then with its size chosen by cross-validation.
forward = regsubsets("Salary ~ .", Hitters, method="forward")
print(forward.model(forward.best("cp")).formula)
print("Cross-validation picks", forward.cv(folds).error.idxmin(), "predictors.")

# Ridge. The book divides these lambdas by the response's standard deviation, and it prints the
# coefficients of the standardized columns.
lambdas = 10 ** np.linspace(8, -2, 100)
path = ridge("Salary ~ .", Hitters, lambdas=lambdas)
spreads = lm("Salary ~ .", Hitters).model_matrix().std(ddof=0)
for s in lambdas[[39, 59]]:
    print(f"The length of the coefficients: {np.linalg.norm(path.coef(s) * spreads):.2f}")

for name, fit in {"Ridge": path, "The lasso": lasso("Salary ~ .", Hitters)}.items():
    tuned = fit.cv(folds)
    print(f"{name} is best at lambda = {tuned.lambda_min:.3f}, with error {tuned.error.min():.0f}.")

# Principal components and partial least squares.
for method in [pcr, plsr]:
    fit = method("Salary ~ .", Hitters, scale=True)
    print(fit.explained().iloc[:, :2], f"Best with {fit.cv(folds).error.idxmin()}.", sep="\n")
