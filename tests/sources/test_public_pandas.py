"""Nothing may depend on pandas' private names."""

import sys

import numpy as np
import pandas as pd
import pytest

from linreg import LinregError, lm

random = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": random.normal(size=60),
        "single": random.normal(size=60).astype("float32"),
        "gaps": pd.array([None, *random.integers(9, size=59)], "Int64"),
        "text": random.choice(["a", "b"], 60),
        "factor": pd.Categorical(random.choice(["lo", "hi"], 60), ["lo", "hi"]),
        "flag": random.random(60) < 0.5,
        "day": pd.date_range("2020-01-01", periods=60),
    },
    index=np.arange(1, 61),
)


def hide_private_names(monkeypatch):
    """From linreg alone, since pandas needs them. Gives the names that were then asked for."""
    asked = set()

    def hiding(name, own):
        def guarded(*arguments, **options):
            if sys._getframe(1).f_globals["__name__"] != "linreg.arrays":
                return own(*arguments, **options)
            asked.add(name)
            raise AttributeError(name)

        return guarded

    column = hiding("column", pd.DataFrame._get_column_array)
    monkeypatch.setattr(pd.DataFrame, "_get_column_array", column)
    return asked


def test_the_public_ways_give_the_same_results(monkeypatch):
    def results():
        fit = lm("y ~ .", DATA)
        return fit.coef(), fit.fitted(), fit.summary().coefficients, repr(fit.summary())

    usual = results()
    asked = hide_private_names(monkeypatch)
    public = results()
    assert asked == {"column"}
    pd.testing.assert_series_equal(public[0], usual[0], check_exact=True)
    pd.testing.assert_series_equal(public[1], usual[1], check_exact=True)
    pd.testing.assert_frame_equal(public[2], usual[2], check_exact=True)
    assert public[3] == usual[3]
    with pytest.raises(LinregError, match="'last', is all missing"):
        lm("y ~ single", DATA.assign(last=np.nan))
