"""A file that pd.read_csv misreads is refused, and the option that the error names mends it."""

from io import StringIO

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm

CLEAN = "y,x,g\n2.5,1200,a\n3.1,2500,b\n4.7,3100,a\n5.2,4800,b\n6.9,5100,a\n"
HEADER, BODY = CLEAN.split("\n", 1)
FORMULA = "y ~ x + g"


def read(text, **options):
    return pd.read_csv(StringIO(text), **options)


@pytest.mark.parametrize(
    ("text", "given", "option"),
    [
        (CLEAN.replace(",", ";"), {}, {"sep": ";"}),
        (CLEAN.replace(",", "\t"), {}, {"sep": "\t"}),
        (CLEAN.replace(",", ";").replace(".", ","), {"sep": ";"}, {"decimal": ","}),
        (CLEAN.replace(",1200", ',"1,200"'), {}, {"thousands": ","}),
        (CLEAN.replace(",", ", "), {}, {"skipinitialspace": True}),
        (CLEAN + "7.0,?,b\n", {}, {"na_values": ["?"]}),
        (CLEAN + ",?,b\n", {}, {"na_values": ["?"]}),
        (CLEAN + "7.0,6000,.\n", {}, {"na_values": ["."]}),
        ("Survey,,\n" + CLEAN, {}, {"header": 1}),
        (HEADER + "\n" + BODY.replace("\n", ",\n"), {}, {"index_col": False}),
    ],
)
def test_the_error_names_the_option_that_gives_the_clean_fit(text, given, option):
    with pytest.raises(LinregError) as refusal:
        lm(FORMULA, read(text, **given))
    ((name, value),) = option.items()
    assert f"{name}={value!r}" in str(refusal.value)
    assert_allclose(
        lm(FORMULA, read(text, **given, **option)).coef(), lm(FORMULA, read(CLEAN)).coef()
    )


def test_the_dot_does_not_sweep_in_a_saved_index():
    with pytest.raises(LinregError, match="index_col=0"):
        lm("y ~ .", read(read(CLEAN).to_csv()))


def test_a_row_of_units_is_found_though_it_is_dropped():
    with pytest.raises(LinregError, match=r"'kg' is not one.*skiprows="):
        lm("y ~ g", read(f"{HEADER}\nkg,m,\n{BODY}"))


@pytest.mark.parametrize(
    "twin", ["café ", "Café", "café.", "café\u200b", "café\xa0", "cafe\N{COMBINING ACUTE ACCENT}"]
)
def test_two_spellings_of_a_level_are_refused_unless_meant(frame, twin):
    frame["g"] = ["café", twin, "tea"] * 8
    with pytest.raises(LinregError, match="look alike") as refusal:
        lm("y ~ g", frame)
    call = str(refusal.value).partition("tidy them with ")[2].partition(". To take")[0]
    assert repr(twin) in str(refusal.value)
    assert set(eval(call, {"df": frame})) == {"café", "tea"}
    assert lm("y ~ factor(g)", frame).rank == 3


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "3"],
        ["18-24", "25-34", "35+"],
        ["1st", "2nd", "3rd"],
        ["+", "-", "0"],
        ["<5", "5-10", ">10"],
        ["2020-01-01", "2020-02-01", "2020-03-01"],
        ["1. Low", "2. Mid", "3. High"],
    ],
)
def test_ordinary_labels_are_not_refused(frame, levels):
    assert lm("y ~ g", frame.assign(g=levels * 8)).rank == 3


def test_chunks_whose_rows_end_in_a_separator_are_refused():
    text = "y,x,z\n1.5,2,7,\n2.5,3,1,\n4.5,5,2,\n5.5,9,4,\n"
    with pytest.raises(LinregError, match="index_col=False"):
        lm("y ~ x", lambda: pd.read_csv(StringIO(text), chunksize=2))
