"""KNN beats a line on a curved truth, until predictors that are only noise are added."""

import numpy as np
import pandas as pd

from linreg import knnreg, lm

random = np.random.default_rng(0)


def sample(n_rows, n_predictors):
    data = pd.DataFrame(random.uniform(-1, 1, (n_rows, n_predictors))).add_prefix("x")
    return data.assign(y=2 + np.sin(4 * data["x0"]) + data["x0"] + random.normal(0, 0.2, n_rows))


def error(fit, test):
    return ((test["y"] - fit.predict(test)) ** 2).mean()


print("predictors  linear     KNN   k")
for n_predictors in [1, 2, 3, 4, 10, 20]:
    train, test = sample(200, n_predictors), sample(2000, n_predictors)
    candidates = [knnreg("y ~ .", train, k=k) for k in [1, 3, 5, 10, 20]]
    knn = min(candidates, key=lambda fit: fit.cv("loo").error)
    linear = lm("y ~ .", train)
    print(f"{n_predictors:10} {error(linear, test):7.3f} {error(knn, test):7.3f} {knn.k:3}")
