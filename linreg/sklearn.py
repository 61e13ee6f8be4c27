"""Formulas in scikit-learn's pipelines and searches. Install the extra `linreg[sklearn]`.

A formula here reads only the columns of X. An array's columns are named x0, x1 and so on.
"""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from linreg.arrays import Array, Floats
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError
from linreg.expressions.caller import NOBODY
from linreg.fitting.generalized.arguments import family_as_typed
from linreg.formula.formula import formula_text
from linreg.formula.parser import parse_sides
from linreg.formula.syntax import Name, names_in
from linreg.models.generalized import fit_of, model_of
from linreg.sources.converting import as_pandas, from_vector
from linreg.sources.memory import Memory
from linreg.storage.disclosure import needed_learning
from linreg.storage.files import without_rows


class _FormulaEstimator(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class FormulaTransformer(TransformerMixin, _FormulaEstimator):
    """The columns of a formula's right side, without the intercept.

    Levels, knots and scales are learned in `fit`. A row with a missing value becomes NaN, and
    with `unseen="nan"` so does one with a new level.

    >>> transformer = FormulaTransformer("~ log(Price) + ShelveLoc").fit(Carseats)
    >>> transformer.get_feature_names_out().tolist()
    ['log(Price)', 'ShelveLocGood', 'ShelveLocMedium']
    """

    def __init__(self, formula: str = "~ .", unseen: Unseen = "error") -> None:
        self.formula = formula
        self.unseen = unseen

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns from X. A response in the formula only keeps the dot off it."""
        table, formula = _learned_table(self, X), formula_text(self.formula)
        response, right_side = parse_sides(formula)
        left = names_in(response) if response else []
        others = table.drop(columns=left, errors="ignore")
        spec = specify(f"~ {right_side}", others, caller=NOBODY, response=False)
        data = read(spec, lambda matrix: None)[0]
        self._schema = replace(data.schema, learned=needed_learning(data, spec.expressions))
        return self

    def transform(self, X: Any) -> Floats:
        """One row of the model matrix for each row of X."""
        names, skip = list(self.get_feature_names_out()), int(self._schema.design.intercept)
        rows = new_rows(_new_table(self, X), self.unseen)
        table = self._schema.per_row(rows, lambda m: m.whole()[:, skip:], names)
        return table.to_numpy(copy=True)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """R's names for the columns."""
        check_is_fitted(self)
        design = self._schema.design
        return design.names[int(design.intercept) :].to_numpy(object)


class FormulaRegressor(RegressorMixin, _FormulaEstimator):
    """`lm`, or `glm` for another `family`, as an estimator. `model_` is the ordinary fit.

    The response is `y`. If `fit` is given no `y`, it is the left side of the formula.
    In a pickle, `model_` has no rows, like a fit from `load`. `unseen` is that of `predict`.

    >>> regressor = FormulaRegressor("~ poly(horsepower, 2)").fit(Auto, Auto["mpg"])
    >>> round(regressor.score(Auto, Auto["mpg"]), 3)
    0.688
    """

    def __init__(
        self,
        formula: str = "~ .",
        family: str = "gaussian",
        link: str | None = None,
        unseen: Unseen = "error",
    ) -> None:
        self.formula = formula
        self.family = family
        self.link = link
        self.unseen = unseen

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the formula. `y` and `sample_weight` are matched to the rows by position."""
        table, formula = _learned_table(self, X), formula_text(self.formula)
        if y is not None:
            table, formula = _with_response(table, formula, _vector(y, "y", len(table)))
        elif parse_sides(formula)[0] is None:
            raise LinregError(
                "The fit needs a response: it requires y to be passed, but the target y is None. "
                "Pass y, or name a column of X on the left of the formula."
            )
        weights = None
        if sample_weight is not None:
            weights = np.asarray(_vector(sample_weight, "sample_weight", len(table)))
        spec = specify(formula, table, caller=NOBODY, weights=weights)
        self.model_ = model_of(fit_of(spec, family_as_typed(self.family, self.link)))
        return self

    def predict(self, X: Any) -> Floats:
        """The predicted means."""
        table = _new_table(self, X)
        return self.model_.predict(table, type="response", unseen=self.unseen).to_numpy(copy=True)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "model_" in state:
            state["model_"] = type(self.model_)(without_rows(self.model_._fit))
        return state

    def __deepcopy__(self, memo: Any) -> Self:
        """A copy stays in the process, so it keeps the rows."""
        copy = object.__new__(type(self))
        copy.__dict__.update(deepcopy(vars(self), memo))
        return copy


def _with_response(table: pd.DataFrame, formula: str, y: Any) -> tuple[pd.DataFrame, str]:
    """The table with `y` as a column, and the formula with that column on its left."""
    response, right_side = parse_sides(formula)
    if response is None:
        response = Name("y")
        while response.name in table:
            response = Name(f"{response.name}_")
    if not isinstance(response, Name):
        raise LinregError(
            f"Predictions of {response} could not be scored against y. Leave the left side "
            "empty, and wrap the regressor in a TransformedTargetRegressor."
        )
    return table.assign(**{response.name: y}), f"{response} ~ {right_side}"


def _vector(values: Any, name: str, n_rows: int) -> Any:
    """One value for each row, with its mask or the order of its categories."""
    is_table = hasattr(values, "columns")
    if hasattr(values, "to_pandas") and not is_table:  # polars or Arrow
        values = pd.Series(as_pandas(from_vector(values, name)))
    elif not isinstance(values, pd.api.extensions.ExtensionArray | pd.Index | pd.Series):
        values = Memory(values).to_pandas() if is_table else np.asanyarray(values)
        if values.shape[1:] == (1,):
            message = f"A column-vector {name} was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            values = values.iloc[:, 0] if is_table else values[:, 0]
    if values.shape != (n_rows,):
        raise LinregError(
            f"{name} needs one value for each of the {n_rows:,} rows; its shape is {values.shape}."
        )
    return pd.Series(values).array


def _is_named(X: Any) -> bool:
    return hasattr(X, "columns") or (isinstance(X, Mapping) and not issparse(X))


def _table(X: Any) -> pd.DataFrame:
    if _is_named(X):
        return X if isinstance(X, pd.DataFrame) else Memory(X).to_pandas()
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # or one column of text would make text of them all
    if getattr(X, "ndim", 2) > 2:
        raise LinregError(f"X must have two dimensions, rows and columns; it has {X.ndim}.")
    try:
        array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    except (TypeError, ValueError) as error:
        raise LinregError(str(error)) from None
    return pd.DataFrame(X if np.ma.isMaskedArray(X) else array).infer_objects().add_prefix("x")


def _learned_table(estimator: Any, X: Any) -> pd.DataFrame:
    table = _table(X)
    estimator.n_features_in_ = table.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if _is_named(X):
        estimator.feature_names_in_ = table.columns.map(str).to_numpy(object)
    return table


def _new_table(estimator: Any, X: Any) -> pd.DataFrame:
    """Named columns are found by name. Those known only by position must be as many as before."""
    check_is_fitted(estimator)
    table, expected = _table(X), estimator.n_features_in_
    by_position = not _is_named(X) or isinstance(table.columns, pd.RangeIndex)
    if by_position and table.shape[1] != expected:
        raise LinregError(
            f"X has {table.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{expected} features as input. Pass the columns that it was fitted to."
        )
    return table
