"""broom's `augment`: the rows of the data, with their fitted values, residuals and influence."""

from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData, Work, labelled
from linreg.design.unseen import for_each_row
from linreg.design.variables import Factor, Variable
from linreg.diagnostics.influence import influence_of
from linreg.errors import LinregError, warn
from linreg.fitting.estimates import PointEstimates
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.residuals import deviance_residuals
from linreg.formula.syntax import Node
from linreg.inference.prediction import PredictedMeans
from linreg.report.escaping import EscapingFrame
from linreg.sources.converting import as_pandas
from linreg.sources.memory import Memory
from linreg.sources.source import Chunk, readable

MEASURES = [".fitted", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid"]


def augment(fit: Fit, as_means: bool) -> Any:
    influence = influence_of(fit)

    def measures(matrix: ModelMatrix) -> list[Floats]:
        rows = influence(matrix)
        return [
            rows.values.mean if as_means else rows.values.predictor,
            rows.values.residuals if rows.is_exact else rows.residuals,  # broom's are unweighted
            rows.hatvalues,
            rows.sigma,
            rows.cooks_distance,
            np.where(prior_weights(matrix.frame) > 0, rows.rstandard, np.nan),
        ]

    return beside_variables(fit.data, measures, MEASURES)


def beside_variables(data: ModelData, measures: Work[list[Floats]], titles: list[str]) -> Any:
    """The model's variables in the fitted rows, followed by some measures of each row."""
    design, padded = data.design, data.spec.na_action == "exclude"
    assert design.response is not None
    designs = [design, *map(design.part, design.parts)]
    variables = {label: v for own in designs for label, v in own.variables.items()}
    levels = {
        v.label: v.levels for v in (design.response, *variables.values()) if isinstance(v, Factor)
    }
    grouped = {}  # the groupings' other variables, each with its code in every group
    for grouping, groups in design.groups.items():
        for label, margin, codes in zip(
            groups.variables, groups.margins, groups.cells, strict=True
        ):
            if label not in variables:
                levels[label], grouped[label] = margin, (grouping, codes)
    # A response of successes and failures is held as proportions, weighted by the trials.
    options = ["(weights)"] * ("weights" in data.spec.options or len(_names(design.response)) > 1)
    names = [design.response.label, *(name for v in variables.values() for name in _names(v))]
    names += [*grouped, *options, *titles]

    def table(matrix: ModelMatrix) -> pd.DataFrame:
        frame = matrix.frame
        columns = [
            frame.y,
            *(frame.values[label].T for label in variables),
            *(codes[frame.codes(grouping)] for grouping, codes in grouped.values()),
            *[np.ones(len(frame)) * prior_weights(frame)] * len(options),
            *measures(matrix),
        ]
        result = labelled(np.vstack(columns).T, frame, names, padded)
        for label, own in levels.items():
            result[label] = pd.Categorical.from_codes(result[label].fillna(-1).astype(int), own)
        return result

    # This changes no values. It tells a lazy frame which of its columns are not numbers.
    return data.gather(table, names).astype(
        {label: pd.CategoricalDtype(own) for label, own in levels.items()}
    )


def augment_new(fit: Fit, newdata: Any, as_means: bool, is_tolerant: bool) -> Any:
    estimates = fit.point_estimates
    fitted, residuals = PredictedMeans(estimates, as_means), partial(_deviance_residuals, estimates)
    return beside_new_rows(fit.data, newdata, fitted, residuals, is_tolerant)


def beside_new_rows(
    old: ModelData, newdata: Any, fitted: Work[Floats], residuals: Work[Floats], is_tolerant: bool
) -> Any:
    """The new rows as they are, with `.fitted`; and `.resid`, if they have the response."""
    data = old.on_new_rows(newdata)
    source, read, read_all = data.spec.source, data.reader(), None
    if readable(source) >= {*old.spec.scope.columns_of((cast(Node, old.spec.formula.response),))}:
        data = old.on_new_rows(newdata, with_response=True)
        read_all = data.reader()

    def column(work: Work[Floats], matrix: ModelMatrix) -> Any:
        return labelled(work(matrix), matrix.frame, None, padded=True).to_numpy()

    def figures(chunk: Chunk) -> pd.DataFrame:
        columns = {".fitted": column(fitted, read(chunk))}
        if read_all is not None:
            try:
                columns[".resid"] = column(residuals, read_all(chunk))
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
