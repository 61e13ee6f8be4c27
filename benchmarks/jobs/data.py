"""What a job is, and the data that the jobs share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg import load_data


@dataclass(frozen=True)
class Job:
    title: str
    target: float  # times as fast as the fastest peer
    make: Callable[[], tuple[pd.DataFrame, str]]
    contenders: dict[str, str]
    tolerance: float = 1e-4  # within which the answers must agree


def numbers(n_rows, n_columns, correlation=0.3, n_effects=None, binary=False):
    random = np.random.default_rng([n_rows, n_columns])
    x = np.sqrt(1 - correlation) * random.normal(size=(n_columns, n_rows))
    x += np.sqrt(correlation) * random.normal(size=n_rows)
    slopes = random.normal(size=n_columns) / np.sqrt(n_columns)
    slopes[n_columns if n_effects is None else n_effects :] = 0
    y = slopes @ x + (random.logistic if binary else random.normal)(size=n_rows)
    data = pd.DataFrame({f"x{j}": column + j for j, column in enumerate(x)})
    return data.assign(y=1.0 * (y > 0) if binary else y), "y ~ " + " + ".join(data)


def with_factors(n_rows, n_columns, formula, **n_levels):
    data, random = numbers(n_rows, n_columns)[0], np.random.default_rng(n_rows)
    for name, count in n_levels.items():
        codes = random.integers(count, size=n_rows)
        data[name] = pd.Categorical.from_codes(codes, [f"l{i:03}" for i in range(count)])
        data["y"] += random.normal(size=count)[codes]
    return data, formula


def book(name, response):
    data = load_data(name).dropna()
    return data, f"{response} ~ " + " + ".join(data.columns.drop(response))


def counts(n_rows, n_columns):
    data, formula = numbers(n_rows, n_columns)
    means = np.exp(0.5 + 0.3 * data["y"])
    return data.assign(y=1.0 * np.random.default_rng(n_rows).poisson(means)), formula
