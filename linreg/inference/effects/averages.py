"""Average marginal effects and predictive margins (Graubard and Korn 1999)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.typical import Typical
from linreg.errors import LinregError, fraction, listed, nearest_or_all
from linreg.fitting.fitted import Fitted
from linreg.formula.syntax import Name, quoted
from linreg.inference.coefficients import footer
from linreg.inference.effects.averaging import GroupAverages, Question, averaged, prediction_rule
from linreg.inference.effects.delta import with_errors
from linreg.inference.means.estimated import KeyedEstimates
from linreg.inference.means.grid import GridPredictor, ReferenceGrid
from linreg.inference.means.marginal_means import names_given
from linreg.labels import level_label, told_apart
from linreg.sources.columns import Times
from linreg.sources.source import Chunk

SLOPE = "dY/dX"


@dataclass(frozen=True, eq=False)
class MarginalEffect:
    """Of one predictor: its slope, or each of its levels against the first."""

    term: str
    contrasts: list[str]
    question: Question

    @classmethod
    def slope(cls, predictor: GridPredictor) -> "MarginalEffect":
        return cls(predictor.name, [SLOPE], Question.of_slope(predictor.name, predictor.ends))

    @classmethod
    def of_levels(cls, key: str, predictor: GridPredictor) -> "MarginalEffect":
        first, *others = map(level_label, predictor.values)
        question = Question.of_predictions({key: predictor.column}, len(predictor))
        return cls(predictor.name, [f"{level} - {first}" for level in others], question)


def average_slopes(
    fit: Fitted, variables: Any, by: Any, newdata: Any, weights: Any, level: float
) -> KeyedEstimates:
    level, by = fraction("level", level), _distinct("by", by)
    if isinstance(variables, Mapping):
        raise LinregError("avg_slopes takes names. To set values, use avg_predictions or newdata.")
    effects, notes = _effects(fit, _distinct("variables", variables))
    found = averaged(fit, [effect.question for effect in effects], by, newdata, weights)
    parts = np.split(found.values, np.cumsum([e.question.size for e in effects])[:-1])
    values = np.concatenate([part if len(part) == 1 else part[1:] - part[0] for part in parts])
    rows = [(effect.term, contrast) for effect in effects for contrast in effect.contrasts]
    keys = pd.DataFrame(rows, columns=["term", "contrast"])
    if flat := keys["term"][~values.any(axis=(1, 2))].tolist():
        notes.append(f"NOTE: {listed(flat)} acts only in steps. Compare values by avg_predictions.")
    quantity = f"Average change in {outcome(fit)}"
    return _table(fit, keys, replace(found, values=values), quantity, level, 0.0, notes)


def average_predictions(
    fit: Fitted, variables: Any, by: Any, newdata: Any, weights: Any, level: float
) -> KeyedEstimates:
    level = fraction("level", level)
    at = dict(variables) if isinstance(variables, Mapping) else {}
    names = _distinct("variables", variables)
    grid = ReferenceGrid.of(fit, {name: at[name] for name in at if at[name] is not None}, names)
    keys = list(dict.fromkeys(map(grid.key, names)))
    grid = replace(grid, predictors=grid.predictors | {k: _with_values(grid, k) for k in keys})
    cells = grid.crossed([grid.even(key) for key in keys])
    settings = {key: grid.predictors[key].column[cells.positions[key]] for key in keys}
    question = Question.of_predictions(settings, len(cells.weights))
    table = grid.table(cells, keys)
    by = [name for name in _distinct("by", by) if name not in (*names, *table)]
    found = averaged(fit, [question], by, newdata, weights)
    notes = [f"Every row is set to each value of {listed(table)}."] * bool(keys)
    result = _table(fit, table, found, f"Average {outcome(fit)}", level, None, notes)
    if fit.family.name == "gaussian" and fit.class_link is None:
        return result
    bounds = fit.family.bounds if fit.class_link is None else (0.0, 1.0)
    lower, upper = np.clip([result.lower, result.upper], *bounds)
    return replace(
        result, lower=np.minimum(lower, result.estimate), upper=np.maximum(upper, result.estimate)
    )


def _distinct(argument: str, names: Any) -> list[str]:
    if argument == "by" and isinstance(names, bool):
        return []  # marginaleffects' default
    if argument == "by" and isinstance(names, pd.Series):
        raise LinregError("by takes the names of columns, or expressions such as 'age > 40'.")
    return list(dict.fromkeys(names_given(argument, names)))


def _effects(fit: Fitted, names: list[str]) -> tuple[list[MarginalEffect], list[str]]:
    """Of the named data columns, or of all that the formula has; and what to say of them."""
    grid, rule, factors = ReferenceGrid.of(fit), prediction_rule(fit), fit.design.factors
    typical, formula = fit.data.description.typical, fit.spec.formula
    usual = fit.spec.scope.columns_of((*formula.predictors.values(), *formula.offsets))
    effects, notes = [], []
    for name in dict.fromkeys(_column_meant(fit, name, typical) for name in names or usual):
        predictor, readers = GridPredictor(name, typical[name]), rule.reading(name)
        steps = [label for label in readers if label in factors]
        if isinstance(typical[name].mean, tuple):
            problem = f"{name} has several columns. For their slopes, fit them as separate terms."
            if names or len(usual) == 1:
                raise LinregError(problem)
            notes.append(f"NOTE: {problem}")
        elif len(predictor) > 1 and (
            typical[name].is_factor or grid.is_factor(name) or predictor.values == (0, 1)
        ):
            effects.append(MarginalEffect.of_levels(name, predictor))
        elif steps == readers:  # the slope of cut(x, 3) is zero, and its levels say what x does
            for label in steps:
                levels = GridPredictor(label, Typical(values=factors[label].levels))
                effects.append(MarginalEffect.of_levels(label, levels))
        elif typical[name].mean is not None:
            effects.append(MarginalEffect.slope(predictor))
            if isinstance(like := fit.data.learned.get((quoted(name), 0)), Times):
                notes.append(f"{name} is counted in {like.unit}.")
            notes += [f"The slope in {name} leaves out the jumps of {listed(steps)}."] * bool(steps)
    if not effects:
        raise LinregError("The model has no predictors that vary, so it has no slopes.")
    return list({effect.term: effect for effect in effects}.values()), notes


def _column_meant(fit: Fitted, name: str, typical: dict[str, Typical]) -> str:
    """A data column may be named by a variable that is made of it alone, such as factor(cyl)."""
    node = fit.spec.formula.predictors.get(name)
    columns = [name] if name in typical or node is None else fit.spec.scope.columns_of((node,))
    if len(columns) != 1 or columns[0] not in typical:
        raise LinregError(
            f"The model has no predictor named {name!r}.{nearest_or_all(name, typical)}"
        )
    return columns[0]


def _with_values(grid: ReferenceGrid, key: str) -> GridPredictor:
    """A number that was given no values gets Tukey's five: the extremes, hinges and median."""
    predictor, fit = grid.predictors[key], grid.fit
    if predictor.chosen or predictor.typical.values:
        return predictor
    if not isinstance(predictor.typical.mean, float):
        raise LinregError(f"Give {key} its values, as in variables={{{key!r}: [...]}}.")
    read = fit.data.reader()

    def values(chunk: Chunk) -> list[Floats]:
        rows = read(chunk).frame.rows
        return [np.asarray(rows.of(chunk.columns[key]), float)] if len(rows.index) else []

    x = np.sort(np.concatenate(fit.spec.source.reduce(fit.spec.columns, values)))
    last, hinge = len(x) - 1, (len(x) + 3) // 2 / 2 - 1
    five = np.interp([0, hinge, last / 2, last - hinge, last], np.arange(len(x)), x)
    return replace(predictor, chosen=tuple(np.unique(five).tolist()))


def outcome(fit: Fitted) -> str:
    response = fit.design.response
    assert response is not None
    if fit.class_link is not None:
        return f"P({fit.class_link.label})"
    if fit.ratio_name:  # a Cox model predicts that ratio, and not its response
        return fit.ratio_name if fit.family.link.name == "log" else f"log({fit.ratio_name})"
    if not fit.family.is_binomial:
        return response.label
    levels = getattr(response, "levels", (False, True))
    return f"P({response.label}{'' if levels[1] is True else f' = {level_label(levels[1])}'})"


def _table(
    fit: Fitted,
    keys: pd.DataFrame,
    found: GroupAverages,
    quantity: str,
    level: float,
    null: float | None,
    notes: list[str],
) -> KeyedEstimates:
    """A row for each key within each group."""
    groups, values = found.groups, found.values.reshape(-1, found.values.shape[-1])
    outer, inner = np.divmod(np.arange(len(values)), len(groups))
    parts = [keys.iloc[outer].reset_index(drop=True), groups.iloc[inner].reset_index(drop=True)]
    table = pd.concat(parts, axis="columns").set_axis(told_apart([*keys, *groups]), axis="columns")
    by = table.columns[keys.shape[1] :] if keys.shape[1] else []
    estimates = with_errors(fit.column_estimates, values[:, 0], values[:, 1:])
    if fit.family.link.name != "identity" or not isinstance(fit.spec.formula.response, Name):
        notes = [f"Results are in the units of {outcome(fit)}.", *notes]
    options: dict[str, Any] = {"quantity": quantity, "level": level, "null": null, "by": by}
    return KeyedEstimates.of(table, estimates, notes=[footer(fit), found.note, *notes], **options)
