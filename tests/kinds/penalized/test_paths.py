import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from linreg import LinregError, compare, glm, glmnet, lasso, lm, load_data, ridge

SEATS = load_data("Carseats")
FORMULA = "Sales ~ Price + Income + ShelveLoc + Age"
FOLDS = np.arange(len(SEATS)) % 4
GRID = [1, 0.1, 0.01]


def in_chunks(data, size=70):
    return lambda: (data.iloc[first : first + size] for first in range(0, len(data), size))


def in_dask(data):
    return pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=3)


@pytest.mark.parametrize("source", [in_chunks, in_dask])
@pytest.mark.parametrize("options", [{}, {"weights": "Education", "offset": "CompPrice / 50"}])
def test_chunks_give_what_memory_gives(source, options):
    whole, parts = (lasso(FORMULA, data, **options) for data in (SEATS, source(SEATS)))
    assert_allclose(parts.coef(), whole.coef(), atol=1e-9)
    assert_allclose(parts.cv(3).error, whole.cv(3).error)
    assert_allclose(np.asarray(parts.predict(s=[0.5, 0.1])), whole.predict(s=[0.5, 0.1]))


@pytest.mark.parametrize("formula", [FORMULA, "Sales ~ ns(Price, 3) + scale(Age) + US"])
@pytest.mark.parametrize("cost", [None, lambda y, p: np.mean(abs(y - p))])
def test_cross_validation_is_refitting_without_each_fold(formula, cost):
    errors = pd.concat(
        ridge(formula, SEATS[fold != FOLDS], lambdas=GRID).predict(SEATS[fold == FOLDS])
        for fold in range(4)
    ).sub(SEATS.Sales, axis=0)
    expected = (errors**2 if cost is None else errors.abs()).mean()
    assert_allclose(ridge(formula, SEATS, lambdas=GRID).cv(FOLDS, cost=cost).error, expected)


@pytest.mark.parametrize(
    ("formula", "family"),
    [(FORMULA, "gaussian"), ("US ~ Sales + Price", "binomial"), ("Advertising ~ Age", "poisson")],
)
def test_no_penalty_is_the_ordinary_fit(formula, family):
    expected = glm(formula, SEATS, family=family)
    fit = lasso(formula, SEATS, family=family)
    assert_allclose(fit.coef(0), expected.coef(), rtol=1e-6)
    assert_allclose(fit.residuals(0), expected.residuals("response"), atol=1e-6)


@pytest.mark.parametrize(("formula", "family"), [(FORMULA, "gaussian"), ("US ~ .", "binomial")])
def test_a_row_of_zero_weight_is_as_good_as_absent(formula, family):
    kept = np.arange(len(SEATS)) % 7 > 0
    weighted = lasso(formula, SEATS, family=family, weights=1.0 * kept, lambdas=GRID)
    plain = lasso(formula, SEATS[kept], family=family, lambdas=GRID)
    assert_allclose(weighted.cv(FOLDS).error, plain.cv(FOLDS[kept]).error)


def test_a_level_in_one_fold_and_a_constant_column_get_no_coefficient_there():
    data = SEATS.assign(rare=np.arange(len(SEATS)) == 3, same=0.1)
    fit = lasso("Sales ~ Price + rare + same", data)
    assert not fit.coef().loc["same"].any()
    assert np.isfinite(fit.cv().error).all()


def test_missing_rows_keep_their_place():
    hitters = load_data("Hitters")
    fit = lasso("Salary ~ Hits + Years", hitters, na_action="exclude")
    assert fit.residuals(5).isna().equals(hitters.Salary.isna().rename(None))
    assert "59 observations deleted" in repr(fit)
    assert np.isnan(fit.predict({"Hits": [1, None], "Years": [2, 3]}, 5)).tolist() == [False, True]


def test_compare_chooses_lambda_without_the_held_out_rows():
    def error(fold):
        tuned = lasso(FORMULA, SEATS[fold != FOLDS]).cv()
        test = SEATS[fold == FOLDS]
        return np.mean((tuned.predict(test, "lambda.min") - test.Sales) ** 2)

    fixed = ridge(FORMULA, SEATS, lambdas=2)
    table = compare(lm(FORMULA, SEATS), lasso(FORMULA, SEATS), fixed, folds=FOLDS)
    assert_allclose(table["CV error"].iloc[1], np.mean([error(fold) for fold in range(4)]))
    assert_allclose(table["CV error"].iloc[2], fixed.cv(FOLDS).error.iloc[0])


def test_a_splitter_that_looks_only_forward():
    splitter = pytest.importorskip("sklearn.model_selection").TimeSeriesSplit(3)
    found = lasso(FORMULA, SEATS, lambdas=GRID).cv(splitter).by_fold.iloc[0]
    errors = lasso(FORMULA, SEATS[:100], lambdas=GRID).predict(SEATS[100:200])
    assert_allclose(found, (errors.sub(SEATS.Sales[100:200], axis=0) ** 2).mean())


def test_results_can_be_pickled_and_do_not_share_their_arrays():
    cv = lasso("US ~ Sales + Price", SEATS, family="binomial").cv(3)
    before = cv.fit.coef().copy()
    table = cv.fit.coef()
    table.iloc[:] = 0
    cv.fit.lambdas[:] = 0
    copy = pickle.loads(pickle.dumps(cv))
    assert_allclose(copy.fit.coef(), before)
    assert copy.coef().equals(cv.coef())


@pytest.mark.parametrize("lambdas", [None, 0.1, [1, 0], 0, 1e9])
def test_the_plots_show_each_line_and_both_lambdas(lambdas):
    data = SEATS.rename(columns={"Price": "_$a^$"})
    cv = lasso("Sales ~ `_$a^$` + Age", data, lambdas=lambdas).cv(3)
    figures = [cv.plot(), *map(cv.fit.plot, ["lambda", "norm", "dev"])]
    for figure in figures[:2]:
        figure.canvas.draw()
    assert len(figures[0].axes[0].get_legend().get_texts()) == 2
    assert len(figures[2].axes[0].lines) == 1 + cv.fit.summary()["Df"].max()
    pyplot.close("all")


RARE = SEATS.assign(event=(FOLDS == 1) & (SEATS.Price > 130))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lasso(FORMULA, SEATS, lambdas=[1, -1]), "0 or above"),
        (lambda: lasso(FORMULA, SEATS, lambdas=[]), "one or more"),
        (lambda: lasso(FORMULA, SEATS).coef("lambda.min"), r"cv\(\).lambda_min"),
        (lambda: lasso(FORMULA, SEATS).coef(np.nan), "finite"),
        (lambda: lasso(FORMULA, SEATS).coef([1, [2, 3]]), "finite"),
        (lambda: lasso(FORMULA, SEATS).predict(0.1), "s="),
        (lambda: lasso(FORMULA, SEATS, alpha=0.1), "lambdas="),
        (lambda: glmnet(FORMULA, SEATS, alpha=2), "from 0"),
        (lambda: glmnet(FORMULA, SEATS, family="Gamma"), "poisson"),
        (lambda: lasso(FORMULA, SEATS, standardize="no"), "True or False"),
        (lambda: lasso("Sales ~ 1", SEATS), "at least one predictor"),
        (lambda: lasso("Sales ~ I(0 * Price)", SEATS), "varies"),
        (lambda: lasso("I(0 * Sales + 0.1) ~ Price", SEATS), "constant"),
        (lambda: lasso("I(0 * Sales + 3) ~ Price", SEATS, family="poisson"), "constant"),
        (lambda: lasso("Sales ~ Price", SEATS.head(1)), "constant"),
        (lambda: lasso("US ~ Price", SEATS), "binomial"),
        (lambda: lasso("US ~ Price", in_chunks(SEATS), family="binomial"), "in memory"),
        (lambda: lasso("event ~ Age", RARE, family="binomial").cv(FOLDS), "fold 1.*one value"),
        (lambda: lasso(FORMULA, SEATS).cv(cost="class"), "mae"),
        (lambda: lasso(FORMULA, SEATS).cv(3).adjusted, "no adjusted"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(LinregError, match=message):
        call()


def test_scoring_in_pieces_changes_nothing(monkeypatch):
    fits = lasso("US ~ Sales", SEATS, family="binomial"), lasso(FORMULA, SEATS)
    whole = [fit.cv(3, cost="mae").error for fit in fits]
    for module in ("linreg.kinds.penalized.validation", "linreg.design.matrix"):
        monkeypatch.setattr(f"{module}.PIECE_ROWS", 50)
    for fit, expected in zip(fits, whole, strict=True):
        assert_allclose(fit.cv(3, cost="mae").error, expected)


def test_glmnets_other_types_of_prediction():
    default = load_data("Default")[:2000]
    fit, new = lasso("default ~ balance", default, family="binomial"), {"balance": [0, 3000, None]}
    assert fit.predict(new, 0.001, type="class").fillna("gap").tolist() == ["No", "Yes", "gap"]
    assert fit.predict(new, [1, 0.001], type="class").iloc[1].tolist() == ["No", "Yes"]
    assert fit.predict(s=0.001, type="coefficients").equals(fit.coef(0.001))
    with pytest.raises(LinregError, match="type must be"):
        lasso("balance ~ income", default).predict(type="class")


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_scaling_folds_in_place_changes_neither_the_data_nor_the_fit(family):
    values = np.asfortranarray(np.random.default_rng(0).normal(size=(43, 60)))
    data = {"X": values.copy(order="F"), "y": 1.0 * (values[:, 0] > values[:, 1])}
    fit, folds = lasso("y ~ X", data, family=family), np.arange(43) % 4
    before, first = fit.coef(0.05), fit.cv(folds).error
    assert_allclose(fit.cv(folds).error, first, rtol=1e-12)
    assert_allclose(fit.coef(0.05), before, rtol=1e-12)
    assert np.array_equal(data["X"], values)
