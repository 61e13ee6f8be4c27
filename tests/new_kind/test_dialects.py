"""Toy kinds with terms of their own: a bar in parentheses, sides after a bar, and functions."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linreg import LinregError, lm, load
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.expressions.learning import Moments
from linreg.expressions.values import coded, vector
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.formula.dialect import Dialect, FormulaPart
from linreg.formula.formula import parse_formula
from linreg.formula.syntax import Chain, chained, fold
from linreg.kind_table import DIALECTS, KINDS
from linreg.models.estimated import EstimatedModel
from linreg.sources.columns import Matrix


def random_term(bar):
    left, right = bar.children
    return [FormulaPart(bar.operators[0], columns=left, groups=right)]


def after_bars(sides):
    for side in sides:
        if isinstance(side, Chain) and side.operators == ("~",):
            yield from map(FormulaPart, ("endogenous", "instruments"), side.children)
        else:
            yield FormulaPart("absorbed", groups=fold(side, caret_as_colon))


def caret_as_colon(node, children):
    is_caret = isinstance(node, Chain) and node.operators == ("^",)
    return Chain(children, ":") if is_caret else node.with_children(children)


def strata_term(call):
    return [FormulaPart("strata", groups=chained(call.children, ":"))]


def powers(learn, x, k=2, by=1.0):
    known = learn(lambda: Moments.of(x), lambda seen: {"centre": np.array([seen.mean])})
    return Matrix.numbered(((vector(x) - known["centre"]) ** np.arange(1, k + 1)[:, None] * by).T)


def times(*columns):
    return Matrix.numbered(np.column_stack(list(map(vector, columns))))


TOY = Dialect(
    specials={"|": random_term, "||": random_term, "strata": strata_term},
    tail=after_bars,
    functions={"s": powers, "Surv": times, "strata": coded},
)


@dataclass(frozen=True, eq=False, kw_only=True)
class ToyFit(Fitted):
    """Least squares on the ordinary terms, and on each part's columns within each of its groups."""

    function = "toy"

    data: ModelData
    estimates: Estimates

    def refit(self, data):
        return fit_toy(data)

    @property
    def figures(self):
        return {}

    def written(self):
        return {}

    @classmethod
    def read(cls, fields, **common):
        return cls(**common)


class ToyModel(EstimatedModel[ToyFit]):
    _RECORD = ToyFit


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(KINDS, "toy", f"{__name__}:ToyModel")
    monkeypatch.setitem(DIALECTS, "toy", f"{__name__}:TOY")


def toy(formula, data, **options):
    return ToyModel(fit_toy(specify(formula, data, dialect=TOY, **options)))


def fit_toy(data):
    data, _ = read(data, lambda matrix: None)
    parts = data.spec.formula.parts

    def cross_products(matrix):
        blocks = [matrix.whole()]
        for part in parts:
            own = matrix.part(part).whole() if part in matrix.design.parts else np.ones((1, 1))
            for label in part.groupings:
                groups = range(len(matrix.design.groups[label]))
                blocks += [own * (matrix.frame.codes(label) == j)[:, None] for j in groups]
        columns = np.column_stack([*blocks, matrix.frame.y])
        return columns.T @ columns

    products, width = data.reduce(cross_products), len(data.design.names)
    coefficients = (np.linalg.pinv(products[:-1, :-1], 1e-11) @ products[:-1, -1])[:width]
    estimates = Estimates(coefficients=coefficients, root=np.eye(width), df=np.inf)
    return ToyFit(data=data, estimates=estimates)


RNG = np.random.default_rng(3)
ROWS = pd.DataFrame(RNG.normal(size=(120, 4)), columns=["y", "x", "w", "z"])
ROWS["a"], ROWS["b"] = np.repeat([30, 4, 100], 40), np.resize(["v", "u"], 120)


def data_of(formula, rows=ROWS, **options):
    return read(specify(formula, rows, dialect=TOY, **options), lambda matrix: None)[0]


def in_chunks():
    return (ROWS[first : first + 25] for first in range(0, len(ROWS), 25))


@pytest.mark.parametrize("rows", [ROWS, in_chunks], ids=["memory", "chunks"])
@pytest.mark.parametrize(
    ("formula", "by_hand"),
    [
        ("y ~ x + (1 | a)", "factor(a)"),
        ("y ~ x + (scale(w) || a/b)", "factor(a) * b * w"),
        ("y ~ x + (0 + w | a:b)", "factor(a):b:w"),
        ("y ~ x | a + b", "factor(a) + b"),
        ("y ~ x | a^b", "factor(a) * b"),
        ("y ~ x + strata(a, b)", "factor(a) * b"),
    ],
)
def test_groupings_and_their_columns_are_on_the_rows_of_the_model(formula, by_hand, rows):
    assert_allclose(toy(formula, rows).coef()["x"], lm(f"y ~ x + {by_hand}", ROWS).coef()["x"])


@pytest.mark.parametrize("rows", [ROWS, in_chunks], ids=["memory", "chunks"])
def test_levels_are_those_of_all_the_rows_in_order(rows):
    groups = data_of("y ~ a + (1 | a/b)", rows, subset="a < 100 | b == 'v'").design.groups
    assert groups["a"].levels == (4, 30, 100)
    assert groups["a:b"].levels == ((4, "u"), (4, "v"), (30, "u"), (30, "v"), (100, "v"))


def test_a_value_that_one_part_lacks_drops_the_row_from_all():
    rows = ROWS.assign(z=ROWS.z.mask(ROWS.index == 1), b=ROWS.b.mask(ROWS.index == 2))
    data, kept = data_of("y ~ w | b | x ~ z + a", rows), ROWS.drop([1, 2])
    matrix, (_, endogenous, instruments) = data.in_memory("test"), data.spec.formula.parts
    assert_array_equal(matrix.whole()[:, 1], kept.w)
    assert_array_equal(matrix.part(endogenous).whole()[:, 1], kept.x)
    assert_array_equal(matrix.part(instruments).whole()[:, 1:], kept[["z", "a"]])
    assert_array_equal(matrix.frame.codes("b"), kept.b == "v")


def test_a_grouping_may_be_many_numbers_in_text():
    ids = np.arange(24_000) // 2
    rows = pd.DataFrame({"y": RNG.normal(size=len(ids)), "id": (ids / 4).astype(str)})
    for source in (rows, lambda: iter([rows[:15_001], rows[15_001:]])):
        assert len(data_of("y ~ (1 | id)", source).design.groups["id"].levels) == 12_000


def test_a_grouping_that_is_text_in_only_some_chunks_is_refused():
    with pytest.raises(LinregError, match="one dtype="):
        data_of("y ~ (1 | a)", lambda: iter([ROWS, ROWS.astype({"a": str})]))


def test_new_rows_need_a_part_only_if_the_kind_asks(tmp_path):
    fit = toy("y ~ s(x) + (scale(w) | a:b)", ROWS)
    fit.save(tmp_path / "toy.linreg")
    new = pd.DataFrame({"x": 0.0, "w": 1.0, "a": [30.0, 5, np.nan], "b": "v"})
    for copy in (fit, pickle.loads(pickle.dumps(fit)), load(tmp_path / "toy.linreg")):
        assert_allclose(copy.predict(new[["x"]]), fit.predict(new))
        parts = copy._fit.spec.formula.parts
        data = copy._fit.data.needing(parts)
        codes = data.predicted(new, lambda matrix: matrix.frame.codes("a:b"))
        assert_array_equal(codes, [3, -1, np.nan])
        scaled = data.predicted(new, lambda matrix, p=parts[0]: matrix.part(p).whole()[:, 1])
        assert_allclose(scaled[0], (1 - ROWS.w.mean()) / ROWS.w.std())


def test_a_copy_can_be_updated(tmp_path):
    fit = toy("y ~ s(x) + (w | a) | b", ROWS, subset="z < 1")
    fit.save(tmp_path / "toy.linreg")
    expected = toy("y ~ s(x) + (1 | a) | b", ROWS, subset="z < 1").coef()
    for copy in (fit, pickle.loads(pickle.dumps(fit)), load(tmp_path / "toy.linreg", data=ROWS)):
        assert_allclose(copy.update("~ . - (w | a) + (1 | a)").coef(), expected)


def test_each_fold_has_its_groups_and_learns_again():
    formula, folds = "y ~ s(x) + (0 + w | a)", np.arange(120) % 3
    errors = [
        ROWS.y[folds == k] - toy(formula, ROWS[folds != k]).predict(ROWS[folds == k])
        for k in range(3)
    ]
    assert_allclose(toy(formula, ROWS).cv(folds).error, np.mean(np.square(errors)))


@pytest.mark.parametrize(
    ("formula", "change", "expected"),
    [
        ("y ~ x", "~ . + (1|a)", "y ~ x + (1 | a)"),
        ("y ~ x + (x||a) + (1|b)", "~ . - (1 | b) + w", "y ~ x + w + (x || a)"),
        ("y ~ x + (1 | a/b)", "log(.) ~ . - x", "log(y) ~ (1 | a/b)"),
        ("y ~ strata(b):x", "~ . + w", "y ~ w + strata(b):x"),
        ("y ~ w | a^b | x ~ z", "~ . + s(w)", "y ~ w + s(w) | a^b | x ~ z"),
        ("y ~ w | a | x ~ z", "~ . | . + b", "y ~ w | a + b | x ~ z"),
        ("y ~ w | a | x ~ z", "~ . | . ~ . + b", "y ~ w | a | x ~ z + b"),
        ("y ~ w | x ~ z", "~ . | a", "y ~ w | a | x ~ z"),
    ],
)
def test_update_keeps_what_it_does_not_change(formula, change, expected):
    assert parse_formula(formula, dialect=TOY).updated(change).written == expected


def test_the_dot_leaves_out_groupings():
    assert list(data_of("y ~ . + (1 | a) | b").design.variables) == ["x", "w", "z"]


def test_a_function_takes_columns_and_constants_by_name():
    found = data_of("y ~ 0 + s(x, k = 1, by = w)").in_memory("test").whole()
    assert_allclose(found[:, 0], (ROWS.x - ROWS.x.mean()) * ROWS.w)


def test_a_special_function_is_a_factor_in_an_interaction():
    data = data_of("y ~ strata(a) * b")
    assert list(data.design.names) == ["(Intercept)", "bv", "strata(a)30:bv", "strata(a)100:bv"]
    assert list(data.design.groups) == list(data_of("y ~ strata(a):x").design.groups) == ["a"]


@pytest.mark.parametrize("columns", [["x"], ["x", "w"], ["x", "w", "z"]])
def test_a_response_has_the_columns_that_its_function_gives(columns):
    y = data_of(f"survival::Surv({', '.join(columns)}) ~ b").in_memory("test").frame.y
    assert_array_equal(y, ROWS[columns].squeeze())


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x:(1 | a)", "part of an interaction"),
        ("y ~ (1 + (1 | b) | a)", "inside another term"),
        ("y ~ (x^2 | a)", "not arithmetic"),
        ("y ~ x + 1 | a", "in parentheses"),
    ],
)
def test_a_misplaced_special_is_refused(formula, words):
    with pytest.raises(LinregError, match=words):
        parse_formula(formula, dialect=replace(TOY, tail=None))
