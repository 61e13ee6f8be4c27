"""What is computed block by block equals what the whole model matrix gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from linreg import LinregError, lm

random = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "x": random.normal(50, 1, 3000),
        "f": random.choice(list("abc"), 3000),
        "g": random.choice([f"level{i}" for i in range(60)], 3000),
        "y": random.normal(size=3000),
        "w": random.uniform(1, 2, 3000),
    }
)


@pytest.mark.parametrize(
    "formula", ["y ~ x + g", "y ~ 0 + g + x * f", "y ~ C(g, sum) + f", "y ~ g", "y ~ x * g"]
)
def test_a_factor_with_many_levels_gives_what_its_dummies_would(formula):
    fit = lm(formula, DATA, weights="w")
    roots = np.sqrt(DATA["w"].to_numpy())
    q, r = np.linalg.qr(roots[:, None] * fit.model_matrix().to_numpy())
    np.testing.assert_allclose(fit.coef(), np.linalg.solve(r, q.T @ (roots * DATA["y"])), atol=1e-8)
    np.testing.assert_allclose(fit.hatvalues(), np.square(q).sum(axis=1), rtol=1e-9)
    clusters = np.arange(len(DATA)) // 10
    scores = pd.DataFrame(q * fit.residuals("pearson").to_numpy()[:, None]).groupby(clusters).sum()
    half = np.linalg.solve(r, scores.T)
    found = np.diag(fit.robust("HC0", cluster=clusters).vcov())
    np.testing.assert_allclose(found, np.square(half).sum(axis=1) * 300 / 299, rtol=1e-7)


def test_a_product_that_overflows_is_refused_by_name():
    with pytest.raises(LinregError, match=r"exp\(9 \* x\):exp\(8 \* x\).*overflow"):
        lm("y ~ exp(9*x):exp(8*x)", DATA)


def test_an_ordered_arrow_dictionary_keeps_its_order():
    ordered = DATA.assign(f=pd.Categorical(DATA["f"], list("cab"), ordered=True))
    pd.testing.assert_series_equal(
        lm("y ~ f", pa.Table.from_pandas(ordered)).coef(), lm("y ~ f", ordered).coef()
    )
