"""What a newcomer from R types first, and what comes back when it is refused."""

import copy
import json
import pickle
import traceback

import numpy as np
import pandas as pd
import pytest

import linreg
from linreg import LinregError, glm, lm, load_data

CARS = load_data("Carseats")
FIT = lm("Sales ~ Price + US", CARS)


def files_in(error):
    return {frame.filename for frame in traceback.extract_tb(error.__traceback__)}


@pytest.mark.parametrize(
    "call",
    [
        lambda: lm("Sales ~ log(US)", CARS),
        lambda: glm("Sales ~ Price", lambda: iter([CARS]), family="binomial"),
        lambda: FIT.predict({"Price": [1], "US": ["Maybe"]}),
        lambda: linreg.predict(FIT, {}),
        lambda: FIT.emmeans("US").pairs(adjust="guess"),
        lambda: linreg.regsubsets("Sales ~ .", CARS).coef(99),
    ],
)
def test_a_refusal_shows_only_the_users_lines(call):
    with pytest.raises(LinregError) as caught:
        call()
    assert files_in(caught.value) == {__file__}
    assert "".join(traceback.format_exception(caught.value)).count("LinregError") == 1


def test_a_failure_in_the_users_function_keeps_its_place():
    def broken(x):
        raise KeyError("mine")

    with pytest.raises(KeyError) as caught:
        lm("Sales ~ broken(Price)", CARS)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "broken"
    assert caught.value.__notes__ == ["In broken(Price)."]


def test_public_functions_can_be_sent_to_another_process():
    for name in linreg.__all__:
        assert pickle.loads(pickle.dumps(getattr(linreg, name))) is getattr(linreg, name)


@pytest.mark.parametrize("name", ["aic", "bic", "loglik", "nobs", "deviance", "r_squared", "sigma"])
def test_a_fits_numbers_are_of_pythons_own_types(name):
    assert type(getattr(FIT, name)) is (int if name == "nobs" else float)


def test_those_numbers_go_into_json_pickles_and_frames():
    aic, n = FIT.aic, FIT.nobs
    assert repr([aic, n]) == json.dumps([aic, n]) == f"[{float(aic)!r}, 400]"
    assert [type(x) for x in (pickle.loads(pickle.dumps(aic)), copy.copy(n))] == [float, int]
    table = pd.DataFrame({"n": [n], "first": [aic]}).assign(aic=aic)
    assert table.dtypes.tolist() == [np.int64, float, float]
    assert table.iloc[0].tolist() == [400, aic, aic]
    assert CARS.iloc[FIT.rank].name == 3


def test_a_list_of_dicts_is_data():
    records = CARS[["Sales", "Price"]].to_dict("records")
    del records[0]["Price"]
    fit = lm("Sales ~ Price", records)
    np.testing.assert_allclose(fit.coef(), lm("Sales ~ Price", CARS[1:]).coef())
    np.testing.assert_allclose(fit.predict([{"Price": 0}]), fit.coef().iloc[:1])


def test_new_rows_may_spell_their_dates(tmp_path):
    days = pd.date_range("2024-01-05 08:00", periods=90, freq="25h", tz="Europe/Paris")
    data = CARS[:90].assign(day=days)
    for formula in ("Sales ~ day", "Sales ~ cut(day, 'month')"):
        fit = lm(formula, data)
        fit.save(tmp_path / "fit")
        for model in (fit, linreg.load(tmp_path / "fit")):
            found = model.predict({"day": ["2024-01-05 08:00"]})
            np.testing.assert_allclose(found, fit.fitted()[:1])
    np.testing.assert_allclose(fit.fitted(), data.groupby(days.month)["Sales"].transform("mean"))
    with pytest.raises(LinregError, match="to_datetime"):
        fit.predict({"day": ["01/02/2024"]})
