"""The Python edition's lab on cross-validation and the bootstrap (5.3). It needs scikit-learn."""

from sklearn.model_selection import KFold, ShuffleSplit

from linreg import boot, lm, load_data

Auto, Portfolio = load_data("Auto"), load_data("Portfolio")
fits = [lm(f"mpg ~ poly(horsepower, {degree})", Auto) for degree in range(1, 6)]

# A validation set is a single split. Any of scikit-learn's splitters can stand for the folds.
for title, folds in {
    "Validation": ShuffleSplit(1, test_size=196, random_state=0),
    "Another half": ShuffleSplit(1, test_size=196, random_state=3),
    "Leave-one-out": "loo",
    "10-fold": KFold(10, shuffle=True, random_state=0),
}.items():
    # The book counts each fold alike, where `error` counts each row alike.
    print(f"{title}:", *(f"{fit.cv(folds).by_fold.mean():.4f}" for fit in fits))

halves = fits[0].cv(ShuffleSplit(10, test_size=196, random_state=0)).by_fold
print(f"Ten validation sets: mean {halves.mean():.4f}, spread {halves.std(ddof=0):.4f}")


# A whole number as seed draws the book's resamples. Its standard errors divide by R, not R - 1.
def best_share(returns, rows):
    (x, both), (_, y) = returns.iloc[rows].cov().to_numpy()
    return (y - both) / (x + y - 2 * both)


shares = boot(Portfolio, best_share, R=1000, seed=0).replicates
print(f"The standard error of the share to invest in X: {shares.std(ddof=0).item():.4f}")
print(lm("mpg ~ horsepower", Auto).boot(1000, seed=10).replicates.std(ddof=0))
