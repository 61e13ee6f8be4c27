"""A loaded fit answers as the saved one did, bit for bit, or says how to give the rows back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg import LinearModel, LinregError, glm, lm, load
from tests.storage import saved
from tests.storage.saved import (
    FUNCTIONS,
    OF_LM,
    WITH_ROWS,
    WITHOUT_ROWS,
    answer,
    assert_same,
    verbs_of,
)

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")

DATA = saved.table()
FITS = saved.FITS | saved.MORE_FITS
LISTS_RESIDUALS = "few df", "summary"  # which a file leaves out


@pytest.fixture(scope="module", params=FITS)
def case(request, tmp_path_factory):
    fit, path = FITS[request.param](DATA), tmp_path_factory.mktemp("saved") / "fit.linreg"
    fit.save(path)
    return request.param, fit, path


def rows_of(name):
    if name == "few df":  # whose summary prints the row labels
        return DATA.reset_index(drop=True)
    return saved.in_chunks(DATA) if "chunks" in name else DATA


def test_without_rows(case):
    kind, fit, path = case
    loaded = load(path, functions=FUNCTIONS)
    assert type(loaded) is type(fit)
    verbs = WITHOUT_ROWS | (OF_LM if isinstance(fit, LinearModel) else {})
    for name, verb in verbs_of(fit, verbs).items():
        if (kind, name) != LISTS_RESIDUALS:
            assert_same(answer(verb, loaded), answer(verb, fit), name)


def test_other_verbs_answer_or_ask_for_the_rows(case):
    _, fit, path = case
    loaded = load(path, functions=FUNCTIONS)
    for name, verb in verbs_of(fit, WITH_ROWS | OF_LM).items():
        if "load(path, data=)" not in str(found := answer(verb, loaded)):
            expected = answer(verb, fit)
            if not (isinstance(found, LinregError) and isinstance(expected, LinregError)):
                assert_same(found, expected, name)


def test_with_rows(case):
    kind, fit, path = case
    loaded = load(path, data=rows_of(kind), functions=FUNCTIONS)
    verbs = {name: WITHOUT_ROWS[name] for name in ("summary", "predict")} | WITH_ROWS
    for name, verb in verbs_of(fit, verbs).items():
        if (kind, name) != ("arrays", "boot"):  # whose title now names the clusters' column
            assert_same(answer(verb, loaded), answer(verb, fit), name)


def test_it_can_be_pickled_and_saved_again(case, tmp_path):
    name, fit, path = case
    for rows in (None, rows_of(name)):
        loaded = load(path, data=rows, functions=FUNCTIONS)
        assert_same(answer(str, saved.pickled(loaded)), str(fit), "pickled")
        (saved.pickled(loaded) if rows is None else loaded).save(again := tmp_path / "again")
        assert rows is not None or again.read_bytes() == path.read_bytes()
        for verb in ("summary", "predict"):
            found = answer(WITHOUT_ROWS[verb], load(again, data=rows, functions=FUNCTIONS))
            if rows is not None or (name, verb) != LISTS_RESIDUALS:
                assert_same(found, answer(WITHOUT_ROWS[verb], fit), verb)


def test_no_label_or_identifier_is_in_the_file(case):
    content = case[-1].read_bytes()
    assert b"SECRET" not in content and b"HIDDEN" not in content


def test_no_residual_is_in_the_file(case):
    name, fit, path = case
    residuals = answer(WITH_ROWS["residuals"], fit)
    # These two have residuals so short that the printed digits are all of them.
    if not isinstance(residuals, LinregError) and name not in ("no df", "nothing"):
        content = path.read_bytes()
        assert not any(
            value.tobytes() in content for value in residuals.to_numpy().ravel() if value
        )


VARIABLES = [
    "x",
    "z",
    "g",
    "h",
    "flag",
    "day",
    "stamp",
    "wait",
    "band",
    "gappy",
    "log(x)",
    "poly(x,2)",
    "poly(x,z,degree=2)",
    "bs(x,4)",
    "ns(z,2)",
    "scale(z)",
    "cut(x,3)",
    "factor(k)",
    "factor(wave)",
    "factor(long)",
    "C(g,sum)",
    "I(x>mean(x))",
    "bent(x)",
    "interaction(g,flag)",
    "ordered(k)",
    "standardize(w)",
    "cc(x,df=3)",
    "I(day-min(day))",
    "quarter",
    "cut(z,quantile(z),include.lowest=TRUE)",
    "scale(cbind(x,z))",
    "ifelse(g=='a',x,0)",
]
TERMS = st.lists(st.sampled_from(VARIABLES), min_size=1, max_size=2, unique=True).map(":".join)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    terms=st.lists(TERMS, min_size=1, max_size=4),
    ending=st.sampled_from(["", " - 1", " + offset(w)"]),
    weights=st.sampled_from([None, "w"]),
    kind=st.sampled_from(["lm", "robust", "glm"]),
)
def test_random_formulas(tmp_path_factory, terms, ending, weights, kind):
    bent, formula = saved.bent, " + ".join(terms) + ending  # noqa: F841
    if kind == "glm":
        fit = glm(f"count ~ {formula}", DATA, family="quasipoisson", weights=weights)
    else:
        fit = lm(f"y ~ {formula}", DATA, weights=weights)
        fit = fit.robust("HC1") if kind == "robust" else fit
    fit.save(path := tmp_path_factory.getbasetemp() / "random.linreg")
    loaded = load(path, functions=FUNCTIONS)
    for name in ("summary", "intervals", "vcov", "regtable", "emmeans"):
        assert_same(answer(WITHOUT_ROWS[name], loaded), answer(WITHOUT_ROWS[name], fit), name)
    assert load(path, data=DATA, functions=FUNCTIONS).residuals().equals(fit.residuals())
