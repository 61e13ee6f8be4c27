"""What must not change a fit's inferences."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from linreg import glm, lm

quick = settings(derandomize=True, max_examples=8, deadline=None, database=None)
seeds = st.integers(0, 2**16)
models = st.sampled_from(
    [
        lambda right, d, **options: lm(f"y ~ {right}", d, **options),
        lambda right, d, **options: glm(f"count ~ {right}", d, family="poisson", **options),
    ]
)


def sample(seed, n=48):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, n))
    columns = {"x": x, "g": np.resize(list("abc"), n), "w": rng.integers(0, 4, n), "y": x + noise}
    return pd.DataFrame(columns | {"count": rng.poisson(5, n), "id": np.arange(n) // 4})


@quick
@given(seeds, models)
def test_row_order(seed, model):
    d = sample(seed)
    fits = [model("x * g", rows) for rows in (d, d.sample(frac=1, random_state=seed))]
    assert_allclose(*(fit.robust(cluster="id").vcov() for fit in fits), rtol=1e-7, atol=1e-12)
    assert_allclose(*(fit.fitted().sort_index() for fit in fits))


@quick
@given(seeds, models)
def test_weights_against_repeated_rows(seed, model):
    d = sample(seed)
    fits = model("x + g", d, weights="w"), model("x + g", d.loc[d.index.repeat(d.w)])
    assert_allclose(*([*fit.coef(), fit.deviance, fit.null_deviance] for fit in fits), atol=1e-7)


@quick
@given(seeds, models, st.sampled_from([{"type": "HC1"}, {"type": "HC3"}, {"cluster": "id"}]))
def test_zero_weights_against_dropped_rows(seed, model, kind):
    d = sample(seed)
    fits = [model("x", rows, weights="w").robust(**kind) for rows in (d, d[d.w > 0])]
    assert_allclose(*(fit.summary().coefficients for fit in fits), rtol=1e-6)


@quick
@given(seeds, models, st.sampled_from(["sum", "helmert", "poly"]), st.sampled_from([2, 3]))
def test_recoding_a_factor(seed, model, contrast, kind):
    d = sample(seed)
    fits = model("x * g", d), model("x * g", d, contrasts={"g": contrast})
    assert_allclose(*(fit.Anova(kind) for fit in fits), rtol=1e-6, atol=1e-9)


@quick
@given(seeds, models)
def test_reading_in_chunks(seed, model):
    d = sample(seed)
    fits = model("x + g", d), model("x + g", lambda: (d[i : i + 20] for i in range(0, 48, 20)))
    assert_allclose(*(fit.robust("HAC", lag=5).vcov() for fit in fits), rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("kind", [{"type": "HC3"}, {"type": "HAC"}, {"cluster": "id"}])
def test_the_unit_of_the_response(unit, kind):
    d = sample(0)
    plain, scaled = (lm("y ~ x", rows).robust(**kind) for rows in (d, d.assign(y=d.y * unit)))
    assert_allclose(scaled.confint() / unit, plain.confint())
    assert_allclose(
        scaled.predict(interval="prediction") / unit, plain.predict(interval="prediction")
    )
    assert scaled.summary().p_value == pytest.approx(plain.summary().p_value)
