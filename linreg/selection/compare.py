"""Several fits in one table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from math import nan
from typing import Any

import pandas as pd

from linreg.errors import LinregError, listed
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import REFITTED, Fitted
from linreg.fitting.losses import MISCLASSIFIED, SQUARED_ERROR, Cost, Loss
from linreg.fitting.predictive import Predictive
from linreg.inference.anova.nested_fits import is_nested, table_of_nested
from linreg.inference.anova.same_rows import require_same_rows
from linreg.inference.lining_up import estimates_side_by_side, lined_up
from linreg.random_stream import Seed
from linreg.report.markup import html_prose
from linreg.report.table import Table
from linreg.selection.validation.cases import by_case, deals_cases, groups_to_deal
from linreg.selection.validation.cross_validation import on_common_rows
from linreg.selection.validation.folds import drawn_once, folds_of, is_leave_one_out, whole_groups
from linreg.selection.validation.new_rows import errors_on
from linreg.selection.validation.scoring import chosen_loss

_FIGURES = ("n", "df", "Adj. R2", "sigma", "AIC", "BIC", "CV error", "Test error")
_COLUMNS = {"nobs": "n", "adj.r.squared": "Adj. R2"}
_TESTS = ("F", "Pr(>F)", "Chisq", "Pr(>Chi)")


class Comparison(Table):
    """A row for each model. `coefficients` and `standard_errors` have a column for each.

    >>> small, large = lm("medv ~ lstat", Boston), lm("medv ~ lstat + age", Boston)
    >>> compare(small, large).coefficients
                  small    large
    (Intercept)   34.55 33.22276
    lstat         -0.95 -1.03207
    age                  0.03454
    """

    _metadata = [*Table._metadata, "coefficients", "standard_errors"]  # noqa: RUF012
    coefficients: Table
    standard_errors: Table

    def _repr_html_(self) -> str:
        """As a caption, a long formula would be squeezed to the width of the table."""
        figures = Table.of(pd.DataFrame(self), style=self._style, digits=self._digits)
        return "\n".join([html_prose(self.heading), figures._repr_html_(), html_prose(self.footer)])


def side_by_side(
    fits: Mapping[str, Predictive], folds: Any, seed: Seed, cost: Cost | None, newdata: Any
) -> Table:
    try:
        same_weights = require_same_rows([fit.data for fit in fits.values()])
    except LinregError:
        if newdata is None:
            raise
        return _by_test_error_alone(fits, cost, newdata)
    estimated = {name: fit for name, fit in fits.items() if isinstance(fit, Fitted)}
    comparable_fits = {k: fit.comparable_with(estimated.values()) for k, fit in estimated.items()}
    rows = {name: _row(comparable_fits.get(name, fit)) for name, fit in fits.items()}
    gaps = [] if comparable_fits == estimated else [REFITTED]
    if folds is not None or newdata is not None:
        losses, column = _losses(fits, cost), "CV error" if newdata is None else "Test error"
        gaps += _default_cost(column, cost, losses)
        if newdata is None:
            errors, notes = _cv_errors(fits, folds, seed, losses, all(same_weights))
        else:
            errors, *notes = errors_on(newdata, fits, losses)
        gaps += filter(None, notes)
        for name in fits:
            rows[name][column] = errors.get(name, nan)
    for (above, name), comparable in zip(pairwise(fits), same_weights, strict=True):
        if comparable and above in estimated and name in estimated:
            try:
                rows[name] |= _test(estimated[above], estimated[name])
            except LinregError as refusal:  # which is no reason to refuse the table
                gaps.append(f"{name} has no test. {refusal}")
    return _table(fits, estimated, rows, gaps)


def _by_test_error_alone(fits: Mapping[str, Predictive], cost: Cost | None, newdata: Any) -> Table:
    """For fits to other rows or on other scales, and loaded ones, whose rows cannot be checked."""
    losses = _losses(fits, cost)
    undoes = len({str(fit.spec.formula.response) for fit in fits.values()}) > 1
    errors, left_out = errors_on(newdata, fits, losses, undoes)
    notes = _default_cost("Test error", cost, losses)
    notes += ["Predictions are in the response's own units, by back_transform=True."] * undoes
    notes += ["Other figures need fits with the same rows and response.", left_out]
    rows = {name: {"n": fit.nobs, "Test error": errors[name]} for name, fit in fits.items()}
    return _table(fits, {}, rows, list(filter(None, notes)))


def _default_cost(column: str, cost: Cost | None, losses: Mapping[str, Loss]) -> list[str]:
    title = next(iter(losses.values())).title
    is_plain = cost is not None or title == SQUARED_ERROR.title
    return [] if is_plain else [f"The {column.replace('Test', 'test')} is the {title.lower()}."]


def _table(
    fits: Mapping[str, Predictive],
    estimated: Mapping[str, Fitted],
    rows: dict[str, dict[str, float]],
    gaps: list[str],
) -> Table:
    values = pd.DataFrame(rows.values(), list(rows), dtype=float)
    table = Comparison.of(
        values[[column for column in (*_FIGURES, *_TESTS) if column in values]],
        heading="".join(f"{name}: {fit.description}\n" for name, fit in fits.items()),
        footer="\n".join([*_remarks(estimated, values), *gaps]),
        style="sparse",
        digits=4,
    )
    table.__dict__.update(estimates_side_by_side(estimated, lined_up(estimated.values())))
    return table


def _row(fit: Predictive) -> dict[str, float]:
    if not isinstance(fit, Fitted):
        return {"n": fit.nobs}
    figures = {_COLUMNS.get(name, name): value for name, value in fit.statistics.items()}
    return figures | {"df": figures.get("edf", fit.rank)}


def _cv_errors(
    fits: Mapping[str, Predictive],
    folds: Any,
    seed: Seed,
    losses: Mapping[str, Loss],
    same_weights: bool,
) -> tuple[dict[str, float], list[str]]:
    """The errors of those that have one, and notes. Groups that any fit keeps whole stay whole."""
    first, groups = next(iter(fits)), groups_to_deal(fits.values(), folds)
    notes = [] if groups is None else [f"The folds hold out {whole_groups(groups)}."]
    are_tables = same_weights and any(fit.is_tabulated for fit in fits.values())
    if are_tables and groups is None and deals_cases(folds):
        fits = {name: by_case(fit) for name, fit in fits.items()}
    if not is_leave_one_out(folds):
        folds = drawn_once(fits[first].data, folds, seed, groups=groups)
        folds_of(fits[first].data, folds, seed)  # bad folds are no model's fault
    results, refusals = on_common_rows(fits, folds, seed, losses)
    if unscored := max((result.unscored for result in results.values()), default=0):
        notes.append(
            f"Every CV error leaves out the same {unscored:,} row(s), which some model could "
            "not predict from the other folds."
        )
    notes += [f"{name} has no CV error. {refusal}" for name, refusal in refusals.items()]
    return {name: result.error for name, result in results.items()}, notes


def _losses(fits: Mapping[str, Predictive], cost: Cost | None) -> dict[str, Loss]:
    """One cost for all. By default it is the first that all have, and a classifier chooses."""
    offered = {name: fit.losses for name, fit in fits.items()}
    if cost is None:
        chooser = max(fits.values(), key=lambda fit: fit.predicts_classes)
        shared = (name for name in chooser.losses if all(name in own for own in offered.values()))
        if (cost := next(shared, None)) is None:
            raise LinregError("These fits have no cost in common. Give cost=, or folds=None.")
    if any(fit.family.is_binomial for fit in fits.values()):  # so a line may classify 0 and 1 too
        for name, own in offered.items():
            offered[name] = own if "class" in own else own | {"class": MISCLASSIFIED}
    families = ["binomial" if fit.predicts_classes else fit.family.name for fit in fits.values()]
    if isinstance(cost, str) and cost.casefold() == "deviance" and len(set(families)) > 1:
        raise LinregError(
            f"The families {listed(dict.fromkeys(families))} each have their own deviance, so "
            "these cannot be compared. Use cost='mse', 'mae' or a function."
        )
    losses = {k: chosen_loss(cost, offered[k], fit.predicts_classes) for k, fit in fits.items()}
    if any(fit.weights_count_cases for fit in fits.values()):
        return {name: replace(loss, weighted=True) for name, loss in losses.items()}
    return losses


def _remarks(fits: Mapping[str, Fitted], values: pd.DataFrame) -> Iterator[str]:
    if "F" in values or "Chisq" in values:
        yield "A test compares a model with the one above it, where the two are nested."
    if len({fit.family.reaches_bounds for fit in fits.values()}) > 1:
        yield "AIC and BIC do not compare a model of counts with a continuous one."
    for name, fit in fits.items():
        yield from (f"{name}: {note}" for note in fit.notes)


def _test(before: Any, fit: Any) -> dict[str, float]:
    if not all(isinstance(each, Fit) or each.predicts_classes for each in (before, fit)):
        return {}
    small, large = sorted((before, fit), key=lambda model: model.rank)
    if small.rank == large.rank or not is_nested(small, large):
        return {}
    last = table_of_nested([before, fit]).iloc[-1]
    if "F" in last:
        return {"F": last["F"], "Pr(>F)": last["Pr(>F)"]}
    statistic = last["Chisq"] if "Chisq" in last else abs(last["Deviance"])  # Wald's, or the ratio
    return {"Chisq": statistic, "Pr(>Chi)": last.iloc[-1]}
