import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError

pytest.importorskip("sklearn")

from sklearn.utils.estimator_checks import parametrize_with_checks

from linreg.sklearn import FormulaRegressor, FormulaTransformer

X = np.random.default_rng(0).normal(size=(60, 3))


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")  # many of its fits are perfect
@parametrize_with_checks([FormulaRegressor(), FormulaTransformer()])
def test_scikit_learns_own_checks(estimator, check):
    if check.func.__name__ == "check_sample_weight_equivalence_on_sparse_data":
        # scikit-learn 1.6.0 runs this even where the tags say that sparse data are refused.
        with pytest.raises(LinregError, match="Sparse data"):
            check(estimator)
    else:
        check(estimator)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_columns_without_names_must_be_as_many_as_before(form):
    with pytest.raises(LinregError, match=r"3 features.*expecting 2"):
        FormulaRegressor().fit(form(X[:, 1:]), X[:, 0]).predict(form(X))
    with pytest.raises(LinregError, match=r"3 features.*expecting 2"):
        FormulaTransformer().fit(form(X[:, 1:])).transform(form(X))


def polars_enum(y):
    pl = pytest.importorskip("polars")
    return pl.Series(list(y), dtype=pl.Enum(list(y.categories)))


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize(
    "form", [pd.Categorical, pd.Series, pd.CategoricalIndex, pd.DataFrame, polars_enum]
)
def test_the_event_is_the_second_category(form):
    high = X[:, 0] + X[:, 1] > 0
    y = pd.Categorical(np.where(high, "high", "low"), ["low", "high"])
    regressor = FormulaRegressor("~ x0", family="binomial")
    assert_allclose(regressor.fit(X, form(y)).predict(X), regressor.fit(X, high).predict(X))


def test_masked_values_are_missing():
    masked = np.ma.masked_array(X, np.eye(60, 3, dtype=bool))
    assert FormulaRegressor().fit(masked[:, 1:], masked[:, 0]).model_.nobs == 57
