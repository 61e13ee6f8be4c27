"""Whether hazards are proportional (Grambsch and Therneau 1994), and the other checks of a fit.

Each coefficient is let drift, as b + theta g(t), and theta = 0 is given a score test.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.diagnostics.checks.findings import ALPHA, Diagnosis, Finding, call, judged, p_text
from linreg.errors import LinregError, listed, one_of
from linreg.inference.distributions import chi_squared_tail
from linreg.kinds.survival.curves import kaplan_meier
from linreg.kinds.survival.fit import CoxFit
from linreg.kinds.survival.risk_sets import ranked_times, score_test
from linreg.kinds.survival.rows import residuals_of, scaled_schoenfeld
from linreg.report import styles
from linreg.report.grid import Grid
from linreg.report.numbers import format_p_values
from linreg.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TRANSFORMS = ("km", "rank", "identity", "log")
MIN_CORRELATION = 0.05  # of the Schoenfeld residuals with time, for a drift that matters
MIN_EVENTS = 5  # for each coefficient (Vittinghoff and McCulloch 2007)


@dataclass(frozen=True, eq=False)
class Drift:
    """A row for each event."""

    times: Floats
    transformed: Floats
    weights: Floats
    residuals: pd.DataFrame  # scaled, with a column for each coefficient
    coefficients: pd.Series
    terms: pd.Series  # of each coefficient


class ProportionalHazards(Table):
    """`chisq`, `df` and `p` for each term, and for all at once in the row `GLOBAL`."""

    _drift: Drift | None = None  # a pickle leaves these rows out

    def plot(
        self,
        terms: str | Sequence[str] | None = None,
        *,
        level: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Each coefficient against time, which is flat if the hazards are proportional.

        >>> coxph("Surv(time, status) ~ sex + ki", BrainCancer).cox_zph().plot("ki")
        <Figure ...>
        """
        from linreg.kinds.survival.drawing import drift_picture

        if self._drift is None:
            raise LinregError("A copy of this table has no residuals. Call fit.cox_zph().plot().")
        return drift_picture(self._drift, self["p"], terms, level, ax)


def cox_zph(fit: CoxFit, transform: str) -> ProportionalHazards:
    if not fit.rank:
        raise LinregError("The model has no coefficients, so there are no hazards to compare.")
    hazards = fit.hazards("cox_zph")
    sets, weights = (
        hazards.likelihood.sets,
        hazards.likelihood.weights[hazards.likelihood.sets.events],
    )
    y = fit.data.in_memory("cox_zph").counted().frame.y
    scale = _transformed(sets.times, y, one_of("transform", transform, TRANSFORMS))
    g, root = scale - scale[sets.event_times].mean(), fit.bread_root
    score = (weights * g[sets.event_times]) @ hazards.schoenfeld()
    mixed, whole = hazards.information(g) @ root, hazards.information(g * g)
    variance = whole - mixed @ mixed.T
    kept = np.delete(np.arange(len(score)), fit.aliased)
    terms = pd.Series(np.array(fit.design.labels)[fit.assign[kept]], fit.names[kept])
    tested = {term: kept[terms == term] for term in terms.unique()} | {"GLOBAL": kept}
    # A coefficient that acts at only one time cannot drift, and takes no degree of freedom.
    found = [score_test(score[j], variance[np.ix_(j, j)], whole[j, j]) for j in tested.values()]
    chisq, df = np.array(found).T
    columns = {"chisq": chisq, "df": df, "p": chi_squared_tail(chisq, df)}
    is_weighted = fit.sandwich is not None and "weights" in fit.spec.options
    footer = "As in R, these tests take each weight for a count of rows." * is_weighted
    table: Any = ProportionalHazards.of(columns, list(tested), footer=footer, style=_cells)
    residuals = pd.DataFrame(scaled_schoenfeld(fit, hazards)[:, kept], columns=terms.index)
    at, b = sets.event_times, pd.Series(fit.coefficients[kept], terms.index)
    vars(table)["_drift"] = Drift(sets.times[at], scale[at], weights, residuals, b, terms)
    return table


def _transformed(times: Floats, y: Floats, transform: str) -> Floats:
    if transform == "km":  # the share that has had the event just before, over all the strata
        curve = kaplan_meier(y, None)
        return 1 - np.r_[1, curve.survival][np.searchsorted(curve.times, times)]
    if transform == "rank":
        _, stop, distinct = ranked_times(y)
        counts = np.bincount(stop, minlength=len(distinct))
        return (counts.cumsum() - (counts - 1) / 2)[np.searchsorted(distinct, times)]
    if transform == "log" and times.min() <= 0:
        raise LinregError("An event at time 0 has no logarithm. Use transform='km'.")
    return np.log(times) if transform == "log" else times


def _cells(table: pd.DataFrame) -> Grid:
    grid = styles.plain(table, 3)
    if "p" in table:
        grid.columns[table.columns.get_loc("p")] = format_p_values(table["p"], 2)
    return grid


def diagnosis(fit: CoxFit, name: str) -> Diagnosis:
    if fit.notes:
        return Diagnosis(fit.description, [Finding("estimates", "problem", " ".join(fit.notes))])
    checks = [_proportional(fit, name), _events(fit), _influence(fit, name)]
    return Diagnosis(fit.description, checks)


def _proportional(fit: CoxFit, name: str) -> Finding:
    table = cox_zph(fit, "km")
    (chisq, df, p), terms = table.iloc[-1], table.iloc[:-1].sort_values("p")
    drifting = tuple(terms.index[terms["p"] < 0.05])
    evidence = (
        f"Drift of the coefficients in time: chi-squared = {chisq:.3g} on {df:g} df, {p_text(p)}."
    )
    # One drifting term among many can hide in the joint test, so it gets Bonferroni's too.
    if (alone := len(terms) * terms["p"].iloc[0]) < min(p, ALPHA):
        p = alone
    if not df:
        return Finding("proportional hazards", "not checked", "The events are all at one time.")
    matters = chisq / fit.n_events >= MIN_CORRELATION**2
    if drifting:
        evidence += f" It is clearest in {drifting[0]} ({p_text(terms['p'].iloc[0])})."
    if p < ALPHA and matters:
        evidence += (
            " Such a hazard ratio is only an average over the follow-up. Put a factor in strata(),"
            " or split the time with Surv(start, stop, status) and let the effect differ by period."
        )
    lacks = "" if matters else f"a correlation with time of {MIN_CORRELATION}"
    plot = call(f"{name}.cox_zph()", "plot", *drifting[:1])
    check = "proportional hazards"
    return judged(check, chisq, p, evidence, lacks=lacks, terms=drifting, next_step=plot)


def _events(fit: CoxFit) -> Finding:
    each = fit.n_events / fit.rank
    evidence = f"There are {fit.n_events:,} events, or {each:,.1f} for each coefficient."
    if each >= MIN_EVENTS:
        return Finding("events", "ok", evidence, each)
    evidence += f" With fewer than {MIN_EVENTS}, hazard ratios are exaggerated. Use fewer terms."
    return Finding("events", "problem", evidence, each)


def _influence(fit: CoxFit, name: str) -> Finding:
    moves = residuals_of(fit, "dfbetas").abs()
    by_row = moves.max(axis=1)
    largest, rows = float(by_row.max()), by_row[by_row > 1].sort_values(ascending=False).index
    moved = listed([moves.max().idxmax()])
    evidence = f"Leaving out one row moves {moved} by about {largest:.2g} standard errors at most."
    if rows.empty:
        return Finding("influence", "ok", evidence, largest)
    step = call(name, "residuals", "dfbetas")
    return Finding("influence", "problem", evidence, largest, rows=tuple(rows), next_step=step)
