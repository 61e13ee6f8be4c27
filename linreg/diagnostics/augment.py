"""broom's `augment`: the rows of the data, with their fitted values, residuals and influence."""

from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import Work, labelled
from linreg.design.unseen import for_each_row
from linreg.design.variables import Factor, Variable
from linreg.diagnostics.influence import influence_of
from linreg.errors import LinregError, warn
from linreg.fitting.estimates import PointEstimates
from linreg.fitting.fit import Fit
from linreg.fitting.residuals import deviance_residuals
from linreg.formula.syntax import Node
from linreg.inference.prediction import PredictedMeans
from linreg.report.escaping import EscapingFrame
from linreg.sources.converting import as_pandas
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, readable

MEASURES = [".fitted", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid"]


def augment(fit: Fit, as_means: bool) -> Any:
    design, influence = fit.design, influence_of(fit)
    assert design.response is not None
    variables = list(design.variables.values())
    # A response of successes and failures is held as proportions, weighted by the trials.
    options = ["(weights)"] * ("weights" in fit.spec.options or len(_names(design.response)) > 1)
    names = [design.response.label, *(n for v in variables for n in _names(v)), *options, *MEASURES]
    factors = {v.label: v.levels for v in (design.response, *variables) if isinstance(v, Factor)}
    padded = fit.spec.na_action == "exclude"

    def table(matrix: ModelMatrix) -> pd.DataFrame:
        rows, frame = influence(matrix), matrix.frame
        weights = np.ones(len(frame)) if frame.weights is None else frame.weights
        columns = [
            frame.y,
            *(frame.values[variable.label].T for variable in variables),
            *[weights] * len(options),
            rows.values.mean if as_means else rows.values.predictor,
            rows.values.residuals if rows.is_exact else rows.residuals,  # broom's are unweighted
            rows.hatvalues,
            rows.sigma,
            rows.cooks_distance,
            np.where(weights > 0, rows.rstandard, np.nan),
        ]
        result = labelled(np.vstack(columns).T, frame, names, padded)
        for label, levels in factors.items():
            result[label] = pd.Categorical.from_codes(result[label].fillna(-1).astype(int), levels)
        return result

    # This changes no values. It tells a lazy frame which of its columns are not numbers.
    return fit.data.gather(table, names).astype(
        {label: pd.CategoricalDtype(levels) for label, levels in factors.items()}
    )


def augment_new(fit: Fit, newdata: Any, as_means: bool, is_tolerant: bool) -> Any:
    """The new rows as they are, with `.fitted`; and `.resid`, if they have the response."""
    estimates, data = fit.point_estimates, fit.data.on_new_rows(newdata)
    source, read, read_all = data.spec.source, data.reader(), None
    if readable(source) >= {*fit.spec.scope.columns_of((cast(Node, fit.spec.formula.response),))}:
        data = fit.data.on_new_rows(newdata, with_response=True)
        read_all = data.reader()

    def column(work: Work[Floats], matrix: ModelMatrix) -> Any:
        return labelled(work(matrix), matrix.frame, None, padded=True).to_numpy()

    def figures(chunk: Chunk) -> pd.DataFrame:
        columns = {".fitted": column(PredictedMeans(estimates, as_means), read(chunk))}
        if read_all is not None:
            try:
                columns[".resid"] = column(partial(_deviance_residuals, estimates), read_all(chunk))
            except LinregError as problem:  # rows yet to be observed often hold a placeholder
                warn(f".resid is NaN, because the response cannot be read: {problem}")
                columns[".resid"] = np.full(len(chunk), np.nan)
        return pd.DataFrame(columns, chunk.index)

    def added(chunk: Chunk) -> dict[str, Any]:
        found = for_each_row(figures, chunk, is_tolerant)
        return {name: values.to_numpy() for name, values in found.items()}

    if isinstance(source, Memory):
        return EscapingFrame(source.to_pandas().assign(**source.first(data.spec.columns, added)))
    names = source.names

    def table(chunk: Chunk) -> pd.DataFrame:
        given = {name: as_pandas(chunk.columns[name]) for name in names}
        return EscapingFrame(given | added(chunk), chunk.index)

    needed = list(dict.fromkeys([*names, *data.spec.columns]))
    return source.gather(needed, table, source.first(needed, table).iloc[:0])


def _deviance_residuals(estimates: PointEstimates, matrix: ModelMatrix) -> Floats:
    """As for the fitted rows, those of least squares are not weighted."""
    frame, family = matrix.frame, estimates.family
    eta = estimates.linear_predictor(matrix)
    return frame.y - eta if family.is_linear else deviance_residuals(family, frame, eta)


def _names(variable: Variable) -> list[str]:
    suffixes = ("",) if isinstance(variable, Factor) else variable.suffixes
    return [variable.label + suffix for suffix in suffixes]
