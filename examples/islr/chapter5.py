"""The R edition's lab on cross-validation and the bootstrap (5.3), with R's random numbers."""

from linreg import boot, lm, load_data, set_seed

Auto, Portfolio = load_data("Auto"), load_data("Portfolio")
fits = [lm(f"mpg ~ poly(horsepower, {degree})", Auto) for degree in range(1, 11)]


def show(title, numbers):
    print(f"{title}:", *(f"{number:#.7g}" for number in numbers))


# 5.3.1 Train on half of the cars, and test on the rest. Another half gives other errors.
for seed in [1, 2]:
    train = set_seed(seed).sample(392, 196)
    test = Auto.drop(Auto.index[train])
    misses = (test["mpg"] - fit.update(subset=train).predict(test) for fit in fits[:3])
    show(f"Validation errors, seed {seed}", ((miss**2).mean() for miss in misses))

# 5.3.2 Leave one out.
left_out = fits[0].cv("loo")
show("Leave-one-out error, and adjusted", [left_out.error, left_out.adjusted])
show("By degree", (fit.cv("loo").error for fit in fits))

# 5.3.3 Ten folds. The stream moves on, so each degree gets folds of its own, as in R.
r = set_seed(17)
show("10-fold errors", (fit.cv(10, seed=r).error for fit in fits))


# 5.3.4 The share to invest in X for the least variance, and how far to trust it.
def best_share(returns, rows):
    (x, both), (_, y) = returns.iloc[rows].cov().to_numpy()
    return (y - both) / (x + y - 2 * both)


r = set_seed(7)
samples = [range(100), r.sample(100, replace=True)]
show("The share, and in one resample", (best_share(Portfolio, rows) for rows in samples))
print(boot(Portfolio, best_share, R=1000, seed=r), end="\n\n")

# The usual standard errors trust the model, and the bootstrap's do not.
# They come closer once the model is a curve.
line, r = lm("mpg ~ horsepower", Auto), set_seed(1)
for _ in range(2):
    show("The line in one resample", line.update(subset=r.sample(392, replace=True)).coef())
print(line.boot(1000, seed=r), line.summary().coefficients, sep="\n\n", end="\n\n")

curve = line.update("~ . + I(horsepower^2)")
print(curve.boot(1000, seed=set_seed(1)), curve.summary().coefficients, sep="\n\n")
