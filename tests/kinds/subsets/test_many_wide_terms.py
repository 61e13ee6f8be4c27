"""With many terms, `bestglm` searches on the triangle, and charges each subset for its rank."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from linreg import bestglm, lm
from linreg.kinds.subsets import best_terms


def factors(n_rows, n_terms, seed):
    random = np.random.default_rng(seed)
    codes = {f"g{j}": random.integers(2 + j % 4, size=n_rows) for j in range(n_terms)}
    effects = sum(0.3 * random.normal(size=5)[own] for own in codes.values())
    return pd.DataFrame(codes).astype(str).assign(y=effects + random.normal(size=n_rows))


@pytest.mark.parametrize("nvmax", [1, 2, None])
@pytest.mark.parametrize(
    ("n_rows", "nested", "seed"), [(80, False, 0), (80, False, 1), (80, True, 2), (14, False, 3)]
)
@pytest.mark.filterwarnings("ignore")
def test_each_size_has_its_least_criterion(monkeypatch, n_rows, nested, seed, nvmax):
    monkeypatch.setattr(best_terms, "MANY_TERMS", 0)
    data = factors(n_rows, 7, seed)
    if nested:
        data["g1"] = data["g3"].replace({"0": "1", "2": "3"})
    for size, found in bestglm("y ~ .", data, nvmax=nvmax).subsets["BIC"].iloc[1:].items():
        fits = {s: lm("y ~ " + " + ".join(s), data) for s in combinations(data.columns[:-1], size)}
        # A subset in which a term adds nothing is a smaller one in disguise.
        fair = [fit.bic for s, fit in fits.items() if fit.df_residual and len(fit.anova()) > size]
        assert found == pytest.approx(min(fair))
