import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm, load_data, model_matrix

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from linreg.sklearn import FormulaRegressor, FormulaTransformer

SEATS = load_data("Carseats").rename(index="store {}".format)
X, Y = SEATS.drop(columns="Sales"), SEATS["Sales"]
RIGHT_SIDE = "~ ns(Price, 3) + ShelveLoc * Age"
FOLDS = np.arange(len(SEATS)) % 4
SCORING = {"cv": PredefinedSplit(FOLDS), "scoring": "neg_mean_squared_error"}


@pytest.mark.parametrize(
    ("estimator", "n_jobs"),
    [
        (FormulaRegressor(RIGHT_SIDE), 2),
        (make_pipeline(FormulaTransformer(RIGHT_SIDE), LinearRegression()), 1),
    ],
)
def test_cross_val_score_agrees_with_cv(estimator, n_jobs):
    scores = cross_val_score(estimator, X, Y, n_jobs=n_jobs, **SCORING)
    assert_allclose(-scores, lm(f"Sales {RIGHT_SIDE}", SEATS).cv(FOLDS).by_fold)


def test_a_search_chooses_among_formulas():
    grid = {"formula": ["~ Age", "~ Price + ShelveLoc"]}
    search = GridSearchCV(FormulaRegressor(), grid, **SCORING).fit(X, Y)
    assert search.best_estimator_.model_.formula == "y ~ Price + ShelveLoc"


def test_pandas_output_has_the_rows_labels_and_r_s_names():
    transformer = FormulaTransformer(RIGHT_SIDE).set_output(transform="pandas").fit(X)
    found, expected = transformer.transform(X[:3]), model_matrix(RIGHT_SIDE, X).iloc[:3, 1:]
    assert_allclose(found, expected)
    assert (list(found.index), list(found)) == (list(expected.index), list(expected))


def test_it_works_in_a_column_transformer():
    columns = make_column_transformer((FormulaTransformer("~ .^2"), ["US", "Age"]))
    assert columns.fit_transform(X).shape == (400, 3)
    assert columns.get_feature_names_out()[-1] == "formulatransformer__USYes:Age"


def test_estimators_pickle_and_clones_are_unfitted():
    pipeline = make_pipeline(FormulaTransformer(RIGHT_SIDE), FormulaRegressor()).fit(X, Y)
    assert_allclose(pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X))
    with pytest.raises(NotFittedError):
        clone(pipeline[0]).transform(X)
    with pytest.raises(NotFittedError):
        clone(pipeline[1]).predict(X)


def test_a_transformer_keeps_no_rows_and_leaves_the_response_out():
    transformer = FormulaTransformer("log(Sales) ~ .").fit(SEATS)
    assert transformer.transform(X).shape == (400, 11)
    assert b"store 399" not in pickle.dumps(transformer)


def test_a_row_with_a_missing_value_becomes_nan():
    rows = FormulaTransformer("~ Age + US").fit_transform(X.assign(Age=[np.nan, *X.Age[1:]]))
    assert np.isnan(rows).sum(axis=1).tolist() == [2] + [0] * 399


def test_weights_and_responses_are_matched_by_position():
    weights, events = X["Age"].reset_index(drop=True), (Y > 8).reset_index(drop=True)
    regressor = FormulaRegressor("~ Price", family="binomial").fit(X, events, weights)
    expected = glm("I(Sales > 8) ~ Price", SEATS, family="binomial", weights="Age")
    assert_allclose(regressor.predict(X), expected.fitted())


def test_arrays_and_dicts_are_tables_too():
    expected = lm("Sales ~ Price * Age", SEATS).fitted()
    array = X[["Price", "Age"]].to_numpy()
    for table in (array, array.tolist(), {"x0": array[:, 0], "x1": array[:, 1]}):
        assert_allclose(FormulaRegressor("~ x0 * x1").fit(table, list(Y)).predict(table), expected)


def test_a_column_named_y_stays_a_predictor():
    table = X[["Price"]].set_axis(["y"], axis=1)
    assert list(FormulaRegressor().fit(table, Y).model_.coef().index) == ["(Intercept)", "y"]


@pytest.mark.parametrize(
    ("formula", "table", "y", "message"),
    [
        ("log(Sales) ~ Price", X, Y, "TransformedTargetRegressor"),
        ("~ Price", X, Y[:10], "one value for each of the 400 rows"),
        ("~ Price", X, np.ones((400, 2)), "one value for each of the 400 rows"),
        ("~ Price", X, None, "needs a response"),
        ("~ x0", np.ones((400, 2, 2)), Y, "two dimensions"),
        (3, X, Y, "text"),
    ],
)
def test_bad_input_is_refused(formula, table, y, message):
    with pytest.raises(LinregError, match=message):
        FormulaRegressor(formula).fit(table, y)


def test_an_arrow_response_means_what_it_does_to_glm():
    x, noise = np.random.default_rng(0).normal(size=(2, 80))
    labels = np.where(x + noise > 0, "case", "control")
    labels[0] = "case"
    declared = pa.array(pd.Categorical(labels, ["control", "case"]))
    encoded = pa.chunked_array([["control", *labels[1:]]]).dictionary_encode()
    for y in (declared, encoded):
        model = FormulaRegressor("y ~ x", family="binomial").fit({"x": x}, y)
        expected = glm("y ~ x", {"x": x, "y": y}, family="binomial").fitted()
        assert model.predict({"x": x}) == pytest.approx(expected.to_numpy())
