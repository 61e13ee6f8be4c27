"""Text that stands for numbers or times is refused with a call that converts it; labels are not."""

import re
from io import StringIO

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm

N = 80
Y = np.random.default_rng(0).normal(size=N)
STEPS = np.arange(N) // 2
DAYS = pd.Series(pd.Timestamp("2023-05-01") + pd.to_timedelta(9 * STEPS, "D"))
MONTHS = pd.Series(pd.date_range("2011-05-01", periods=N // 2, freq="MS").repeat(2))
SECONDS = 3000 + 61 * STEPS


def refusal(formula, data, fitter=lm, **options):
    with pytest.raises(LinregError) as raised:
        fitter(formula, data, **options)
    return str(raised.value)


def mended(text, formula="y ~ x"):
    """The column that the call in the error makes."""
    df = pd.DataFrame({"y": Y, "x": text})
    message = refusal(formula, df)
    call = re.search(r"it with ((?:pd|df).*?\))(, (or|with|which)|\. To| \(F|\.$)", message)[1]
    return eval(call, {"pd": pd, "df": df})


@pytest.mark.parametrize("formula", ["y ~ x", "x ~ y"])
@pytest.mark.parametrize(
    ("spell", "value"),
    [
        (lambda i: f"{1000 + i} CC", lambda i: 1000 + i),
        (lambda i: f"{i}.5kg", lambda i: i + 0.5),
        (lambda i: f"{i},5 m²", lambda i: i + 0.5),
        (lambda i: f"{i + 1},200 sq. ft.", lambda i: 1000 * i + 1200),
        (lambda i: f"{i - 9}°C", lambda i: i - 9),
        (lambda i: f"{i + 270} K", lambda i: i + 270),
        (lambda i: f"{i}.3K", lambda i: 1000 * i + 300),
        (lambda i: f"€{i}{'KM'[i % 2]}", lambda i: i * [1e3, 1e6][i % 2]),
        (lambda i: f"{i}K" if i % 5 == 0 else f"{i}", lambda i: i if i % 5 else 1000 * i),
        (lambda i: f"{i}.5F", lambda i: i + 0.5),
        (lambda i: f"{i + 1},000+", lambda i: 1000 * i + 1000),
        (lambda i: f"{i} mg/100ml", lambda i: i),
        (lambda i: f"{i}/100", lambda i: i),
        (lambda i: f"{i}'", lambda i: i),
        (lambda i: f"{4 + i // 12}'{i % 12}", lambda i: 48 + i),
        (lambda i: f"Rs. {i}", lambda i: i),
        (lambda i: f"${i + 1},000.50", lambda i: 1000 * i + 1000.5),
        (lambda i: f"{i}%", lambda i: i),
        (lambda i: f"{i} day" + "s" * (i != 1), lambda i: i),
        (lambda i: f"{i} bhp" if i else "null bhp", lambda i: i or np.nan),
    ],
)
def test_the_call_strips_a_unit(spell, value, formula):
    steps = STEPS.tolist()
    assert_allclose(mended(list(map(spell, steps)), formula), list(map(value, steps)))


def test_several_units_are_not_just_stripped():
    text = [f"{i} {'kg' if i % 2 else 'lb'}" for i in STEPS]
    assert "several units (kg, lb)" in refusal("y ~ x", {"y": Y, "x": text})


@pytest.mark.parametrize(
    "form",
    ["%b %d, %Y", "%d %B %Y", "%d-%b-%y", "%a, %d %b %Y", "%d%b%Y", "%d/%m/%Y", "%m/%d/%Y", "%F"],
)
def test_the_call_reads_dates(form):
    assert (mended(DAYS.dt.strftime(form)) == DAYS).all()


@pytest.mark.parametrize("form", ["%b-%y", "%B %Y", "%Y %b"])
def test_the_call_reads_months(form):
    assert (mended(MONTHS.dt.strftime(form)) == MONTHS).all()


@pytest.mark.parametrize("formula", ["y ~ x", "x ~ y"])
@pytest.mark.parametrize("short", [False, True])
def test_the_call_reads_durations(short, formula):
    text = [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in SECONDS]
    text = [time.removeprefix("0:") for time in text] if short else text
    assert_allclose(mended(text, formula).dt.total_seconds(), SECONDS)


def test_the_call_reads_hours_and_minutes():
    text = [f"{minutes // 60}h {minutes % 60}m" for minutes in 100 + STEPS]
    assert_allclose(mended(text).dt.total_seconds(), 60 * (100 + STEPS))


@pytest.mark.parametrize("gap", ["nan", "<NA>"])
def test_the_call_restores_missing_values(gap):
    assert mended(np.resize(["a", "b", "c", gap], N)).isna().sum() == N // 4


@pytest.mark.parametrize("source", [pl.DataFrame, dict, lambda d: pl.DataFrame(d).lazy()])
def test_units_are_refused_from_any_source(source):
    data = source({"y": Y, "x": [f"{i} kg" for i in STEPS]})
    assert "to_numeric" in refusal("y ~ x", data)
    assert "to_numeric" in refusal("x ~ y", data, glm, family="Gamma")


@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "3", "4+"],
        ["5%", "10%", "control"],
        ["$5", "$10", "$20"],
        ["10 mg", "20 mg", "50 mg"],
        ["AA", "Aa", "aa"],
        ["Nan", "Phrae", "NA"],
        ["< 1 year", "1 year", *(f"{i} years" for i in range(2, 10)), "10+ years"],
        [f"{i}{stream}" for i in range(1, 11) for stream in "AB"],
        [f"{i}th" for i in range(4, 20)],
        [f"Site {i}" for i in range(40)],
        [f"{year}Q{quarter}" for year in range(2010, 2013) for quarter in "1234"],
        ["K", *map(str, range(1, 13))],
        [*map(str, range(1, 23)), "X", "Y", "MT"],
        list(map(str, range(24))),
        list(map(str, range(1990, 2010))),
        [f"{i:03}" for i in range(20, 80, 3)],
        [f"{year}-{year % 100 + 1:02}" for year in range(2000, 2020)],
        [f"{hour}:00" for hour in range(24)],
    ],
)
def test_labels_that_recur_are_levels(labels):
    frame = pd.DataFrame({"y": Y, "x": np.resize(labels, N)})
    assert lm("y ~ x", frame).rank == len(labels)
    assert lm("y ~ x", lambda: (frame[i : i + 5] for i in range(0, N, 5))).rank == len(labels)


def test_a_rare_label_must_look_like_the_others():
    usual = np.resize(["1", "2", "3"], N - 1).tolist()
    assert lm("y ~ x", {"y": Y, "x": [*usual, "4+"]}).rank == 4
    assert "'see note' is not one" in refusal("y ~ x", {"y": Y, "x": [*usual, "see note"]})


@pytest.mark.parametrize("odd", ["?", "-", "n.a.", "missing", "#DIV/0!", "2,5"])
def test_a_mark_that_recurs_is_not_a_label(odd):
    assert repr(odd) in refusal("y ~ x", {"y": Y, "x": np.resize(["1", "2", "3", odd], N)})


@pytest.mark.parametrize("name", ["CO(GT)", "J-D", "km/h", "Weight (kg)", "CO(x)"])
def test_a_name_that_needs_backticks(name):
    data = {name: Y, "x": STEPS}
    assert f"`{name}`" in refusal(f"{name} ~ x", data)
    assert f"`{name}`" in refusal(f"x ~ {name}", data)
    assert lm(f"`{name}` ~ x", data).rank == 2


def test_a_space_after_a_name_needs_stripping():
    message = refusal("y ~ x", {"y": Y, "x ": STEPS})
    assert "df.columns.str.strip()" in message
    assert "skipinitialspace" not in message


def test_columns_lined_up_with_spaces():
    text = "y    x\n1.5  2\n2.5 13\n4.0  5\n"
    assert r"sep=r'\s+'" in refusal("y ~ x", pd.read_csv(StringIO(text)))
    assert lm("y ~ x", pd.read_csv(StringIO(text), sep=r"\s+")).nobs == 3
