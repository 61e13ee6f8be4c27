"""The R edition's lab on model selection and regularization (6.5), with R's random numbers."""

import numpy as np

from linreg import lasso, load_data, pcr, plsr, regsubsets, ridge, set_seed

Hitters = load_data("Hitters").dropna()
n = len(Hitters)


def error(predicted):
    return ((Hitters["Salary"] - predicted) ** 2).mean()  # over the rows that were predicted


# 6.5.1 The best subset of each size.
best = regsubsets("Salary ~ .", Hitters)
print(best.summary(), best.summary().rsq, sep="\n\n")
print({criterion: best.best(criterion) for criterion in ["adjr2", "cp", "bic"]})
print(best.coef(6))
best.plot().savefig("criteria.png")
for scale in ["r2", "adjr2", "Cp", "bic"]:
    best.plot("variables", scale=scale).savefig(f"variables_{scale}.png")

# At seven predictors, the three searches part ways.
for method in ["exhaustive", "forward", "backward"]:
    print(method, regsubsets("Salary ~ .", Hitters, method=method).coef(7), sep="\n")

# Choose the size on a validation set, and then by ten folds, searching again without each.
train = set_seed(1).sample([True, False], n, replace=True)
trained = regsubsets("Salary ~ .", Hitters, subset=train)
errors = {size: error(trained.predict(Hitters[~train], size)) for size in range(1, 20)}
print("Validation errors:", *(f"{each:.1f}" for each in errors.values()))
print(trained.coef(min(errors, key=errors.get)))

errors = best.cv(10, seed=set_seed(1)).by_fold.mean()  # the book counts each fold alike
print("10-fold errors:", *(f"{each:.1f}" for each in errors))
print(best.coef(errors.idxmin()))

# The rest of the lab trains on one half of the players, and tests on the other.
train = set_seed(1).sample(n, n // 2)
test = Hitters.drop(Hitters.index[train])

# 6.5.2 Ridge. The book prints glmnet's interpolation between the lambdas, so exact=False.
# glmnet also stops short of the optimum, and `thresh` stops at the same place.
grid = 10 ** np.linspace(10, -2, 100)
path = ridge("Salary ~ .", Hitters, lambdas=grid, thresh=1e-7)
for s in [grid[49], grid[59], 50]:
    print(f"lambda = {s:.7g}", path.coef(s, exact=False), sep="\n")

half = ridge("Salary ~ .", Hitters, lambdas=grid, subset=train, thresh=1e-12)
for s in [4, 1e10]:
    print(f"Ridge test error at {s:g}: {error(half.predict(test, s, exact=False)):.1f}")
print(f"And at 0, which is least squares: {error(half.predict(test, 0)):.1f}")

# Cross-validation chooses lambda. Ridge keeps every predictor, and the lasso drops some.
for method, thresh in [(ridge, 1e-12), (lasso, 1e-7)]:
    tuned = method("Salary ~ .", Hitters, subset=train).cv(10, seed=set_seed(1))
    tuned.plot().savefig(f"{method.__name__}_cv.png")
    s = tuned.lambda_min
    half = method("Salary ~ .", Hitters, lambdas=grid, subset=train, thresh=thresh)
    half.plot("norm").savefig(f"{method.__name__}_path.png")
    missed = error(half.predict(test, s, exact=False))
    print(f"{method.__name__}: lambda {s:.7g}, test error {missed:.1f}")
    print(method("Salary ~ .", Hitters, lambdas=grid, thresh=1e-7).coef(s, exact=False))

# 6.5.3 Principal components.
fit = pcr("Salary ~ .", Hitters, scale=True)
print(fit.summary(fit.cv(10, seed=set_seed(2))))

# On the training half, five components do best. Partial least squares needs only one.
for method in [pcr, plsr]:
    half = method("Salary ~ .", Hitters, subset=train, scale=True)
    tuned = half.cv(10, seed=set_seed(1))
    tuned.plot().savefig(f"{method.__name__}_cv.png")
    ncomp = tuned.error.idxmin()
    print(f"{method.__name__}: ncomp {ncomp}, test error {error(half.predict(test, ncomp)):.1f}")
    print(method("Salary ~ .", Hitters, scale=True, ncomp=ncomp).summary())
