"""The survival curves that a Cox model predicts, with Tsiatis's (1981) standard errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, listed
from linreg.kinds.survival.curves import SurvivalCurve, SurvivalCurves, kaplan_meier, with_hazard
from linreg.kinds.survival.fit import CoxFit
from linreg.kinds.survival.risk_sets import SAFE_LOG, ranked_times
from linreg.kinds.survival.terms import STRATUM, TIME, event_note, group_names
from linreg.labels import told_apart
from linreg.sources.source import readable

MAX_POINTS = 50_000_000  # on all the curves together


def predicted_curves(fit: CoxFit, newdata: Any, level: float, conf_type: str) -> SurvivalCurves:
    hazards, matrix = fit.hazards("survfit"), fit.data.in_memory("survfit")
    likelihood, names = hazards.likelihood, group_names(fit.data, fit.strata)
    frame = matrix.counted().frame
    mean_offset = 0.0 if matrix.frame.offset is None else matrix.frame.offset.mean()
    # The curves and the hazards must agree on which times are tied.
    _, stop, times = ranked_times(frame.y)
    y, hazard = frame.y.copy(), hazards.linear[0] / hazards.total
    y[:, TIME] = times[stop]
    noise, shifts = hazards.quadratic[0] / hazards.total**2, hazards.mean_hazards()
    members = pd.Series(y[:, STRATUM]).groupby(y[:, STRATUM].astype(int)).indices
    counts: dict[int, SurvivalCurve] = {}

    def curve(stratum: int, x: Floats, offset: float) -> SurvivalCurve:
        if stratum not in members:
            raise LinregError(f"Every row of {names[stratum]} has zero weight, so it has no curve.")
        if stratum not in counts:
            rows, weights = members[stratum], frame.weights
            counts[stratum] = kaplan_meier(y[rows], None if weights is None else weights[rows])
        own = slice(*np.searchsorted(likelihood.sets.strata, [stratum, stratum + 1]))
        x = x - likelihood.means[stratum, 1:]
        eta = x @ fit.estimates.coefficients + offset - mean_offset
        risk = np.exp(np.minimum(eta - hazards.risks.log_units[own], 2 * SAFE_LOG))
        # The cumulative hazard varies with the baseline's own noise, and with the coefficients.
        total, shift = (risk * hazard[own]).cumsum(), (risk[:, None] * shifts[own]).cumsum(axis=0)
        errors = fit.estimates.errors(total[:, None] * x - shift)
        variances = (risk**2 * noise[own]).cumsum() + errors**2
        return with_hazard(counts[stratum], likelihood.sets.times[own], total, variances)

    wanted = [
        (", ".join(filter(None, [label, names[stratum]])), stratum, x, offset)
        for label, own, x, offset in _rows(fit, newdata, mean_offset)
        for stratum in (sorted(members) if own is None else [own])
    ]
    if len(wanted) * len(times) / len(members) > MAX_POINTS:
        raise LinregError(
            f"{len(wanted):,} curves of {len(times):,} times are too many to hold. Pass fewer rows."
        )
    labels = told_apart([label for label, *_ in wanted])
    curves = {label: curve(*row[1:]) for label, row in zip(labels, wanted, strict=True)}
    notes = [event_note(fit.data), *fit.notes]
    if newdata is None and len(fit.names):
        notes.append("This is at the mean of each number, and 0 of each indicator. Pass newdata.")
    heading = [f"Predicted by {fit.description}"]
    return SurvivalCurves(curves, heading, notes, level, conf_type, is_predicted=True)


def _rows(
    fit: CoxFit, newdata: Any, mean_offset: float
) -> Iterator[tuple[str, int | None, Floats, float]]:
    """Each one's label, stratum, columns and offset. With no stratum, it gets a curve in each."""
    if newdata is None:
        yield "", None, fit.centre, mean_offset
        return
    data, source = fit.for_new_rows()[0], fit.data.on_new_rows(newdata).spec.source
    needed = fit.spec.scope.columns_of(tuple(data.spec.formula.predicting.variables.values()))
    has_strata = readable(source) >= set(needed)

    def of_rows(matrix: ModelMatrix) -> Floats:
        offset, zeros = matrix.frame.offset, np.zeros(len(matrix.frame))
        strata = fit.strata_of(matrix) if has_strata else zeros
        eta = fit.predictor()(matrix)
        return np.column_stack([eta, strata, zeros if offset is None else offset, matrix.whole()])

    layout = [str(j) for j in range(len(fit.names) + 4)]
    table = (data if has_strata else fit.data).predicted(newdata, of_rows, layout)
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise LinregError("newdata must be a table in memory, with a row for each curve.")
    if len(lost := table.index[table.isna().any(axis=1)]):
        raise LinregError(
            f"Row {listed(lost)} of newdata lacks a value, or cannot be estimated from this fit, "
            "so it has no curve. Fill it in, or leave it out."
        )
    for label, (_, stratum, offset, _, *x) in zip(table.index, table.to_numpy(), strict=True):
        yield str(label), int(stratum) if has_strata else None, np.array(x), offset
