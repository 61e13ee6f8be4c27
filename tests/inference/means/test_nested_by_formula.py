"""With a / b, a level of b means nothing outside its level of a, even if every nest has it."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from linreg import lm, load, load_data

SEATS = load_data("Carseats")
FIT = lm("Sales ~ ShelveLoc / US", SEATS)


def test_the_inner_factor_is_not_averaged_across_nests():
    means = FIT.emmeans("US")
    assert list(means.columns[:2]) == ["US", "ShelveLoc"]
    assert_allclose(
        means["estimate"], SEATS.groupby(["ShelveLoc", "US"], observed=True).Sales.mean()
    )
    assert "US is nested in ShelveLoc" in repr(means)


def test_proportional_weights_are_those_within_each_nest():
    means = FIT.emmeans("ShelveLoc", weights="proportional")
    assert_allclose(means["estimate"], SEATS.groupby("ShelveLoc", observed=True).Sales.mean())
    assert "misleading" not in repr(means)


def test_it_needs_no_rows(tmp_path):
    FIT.save(tmp_path / "fit")
    assert repr(load(tmp_path / "fit").emmeans("US")) == repr(FIT.emmeans("US"))


def test_many_factors_in_one_nest_are_not_crossed():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.choice(list("pqrs"), (600, 13))).add_prefix("g")
    inner = " + ".join(data.columns[1:])
    fit = lm(f"y ~ g0 / ({inner})", data.assign(y=random.normal(size=600)))
    assert fit.emmeans("g0")["estimate"].notna().all()
