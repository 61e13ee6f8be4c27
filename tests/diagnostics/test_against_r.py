"""Compare with R's results, which record.R wrote down."""

import numpy as np
import pytest
from numpy.testing import assert_allclose


def assert_same(ours, theirs, rtol=1e-7, what=""):
    expected = np.array(theirs, dtype=float)
    assert_allclose(np.asarray(ours, dtype=float), expected, rtol, atol=1e-11, err_msg=what)


def test_influence_measures(awkward, fit_of, recorded):
    fit, case = fit_of(awkward), recorded["cases"][awkward]
    for name, expected in case["measures"].items():
        measure = getattr(fit, name)().head(6)
        assert measure.index.tolist() == case["rows"]
        assert_same(measure, expected, what=name)


def test_outlier_test(awkward, fit_of, recorded):
    table, expected = fit_of(awkward).outlier_test(), recorded["cases"][awkward]["outliers"]
    assert table.index.tolist() == expected["rows"]
    assert_same(table, expected["values"])


def test_glance(awkward, fit_of, recorded):
    table, expected = fit_of(awkward).glance(), recorded["cases"][awkward]["glance"]
    if "null.deviance" in expected:  # broom has no pseudo-R-squared
        explained = 1 - expected["deviance"] / expected["null.deviance"]
        assert_same(table.pop("pseudo.r.squared"), [explained])
        table = table.drop(columns="nagelkerke.r.squared", errors="ignore")
    assert table.columns.tolist() == list(expected)
    assert_same(table.iloc[0], list(expected.values()))


def test_tests_of_the_errors(fit_of, recorded):
    for name, case in recorded["cases"].items():
        for method, expected in case.get("tests", {}).items():
            test = getattr(fit_of(name), method)()
            assert_same([test.statistic, test.p_value], expected, 1e-5, f"{name} {method}")


@pytest.mark.parametrize("alternative", ["less", "two.sided"])
def test_durbin_watson_alternatives(alternative, fit_of, recorded):
    assert_same(fit_of("plain").dwtest(alternative).p_value, recorded["alternatives"][alternative])


def test_printouts(fit_of, recorded):
    def lines(text):
        return [line.rstrip() for line in text if line and not line.startswith("data:")]

    for method, expected in recorded["printed"].items():
        numbered_as_in_r = fit_of(
            "auto" if method == "outlier_test" else "plain", lambda d: d.set_axis(d.index + 1)
        )
        assert lines(repr(getattr(numbered_as_in_r, method)()).splitlines()) == lines(expected)


def test_boxcox(fit_of, recorded):
    for name, expected in recorded["boxcox"].items():
        fit = fit_of(name)
        assert_same(fit.boxcox([-1, 0, 0.5]).profile, expected["profile"])
        found = fit.boxcox()
        wanted = [expected["best"], *expected["interval"]]
        assert_allclose([found.best, *found.interval], wanted, atol=1.5e-4)


@pytest.mark.parametrize("name", ["plain", "aliased", "gamma"])
def test_tidy_and_augment(name, fit_of, recorded):
    fit, expected = fit_of(name), recorded["broom"][name]
    tidied = fit.tidy(conf_int=True, level=0.9, exponentiate=True)
    for table, columns in ((tidied, expected["tidy"]), (fit.augment()[:3], expected["augment"])):
        assert table.columns.tolist() == list(columns)
        for column, values in columns.items():
            if isinstance(values[0], str):
                assert table[column].tolist() == values
            else:  # R interpolates its profile intervals
                assert_same(table[column], values, 1e-3 if "conf" in column else 1e-7, column)
    for method, p_values in expected["adjusted"].items():
        assert_same(fit.tidy(adjust=method)["adj.p.value"], p_values)
