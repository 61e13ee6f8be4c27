"""Groups side by side, with no model: a Kaplan-Meier curve for each, and the log-rank test."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from linreg.arrays import Floats, Integers
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.formula.syntax import wrapped
from linreg.inference.distributions import chi_squared_tail, ratio
from linreg.kinds.survival.curves import SurvivalCurves, kaplan_meier
from linreg.kinds.survival.risk_sets import RiskSets, score_test
from linreg.kinds.survival.terms import (
    crossing,
    event_note,
    group_names,
    grouping,
    read_times,
    require_events,
)
from linreg.report.layouts import missing_note
from linreg.report.numbers import format_number, format_p_value, rounded
from linreg.report.printout import Part, TableInParts
from linreg.report.table import Table

MAX_GROUPS = 500  # of a log-rank test, whose time grows as their square
BLOCK_VALUES = 2**16  # pairs of a time and a group, which stay in the cache


def _read_groups(spec: Specification, function: str, with_strata: bool) -> ModelData:
    """The right side's variables make one grouping, and no columns."""
    formula = spec.formula
    if formula.offsets or grouping(formula, "cluster"):
        raise LinregError(f"{function}() takes no offset() or cluster(). Those are for coxph().")
    variables = list(formula.predictors.values())
    if with_strata:
        variables += [node for call in formula.specials for node in call.children]
    parts = (*formula.parts, crossing("groups", variables)) if variables else formula.parts
    own = {label: node for part in parts for label, node in part.variables.items()}
    grouped = replace(formula, terms=(), parts=parts, variables=formula.variables | own)
    return read_times(replace(spec, formula=grouped), function)


def curves_by_group(spec: Specification, level: float, conf_type: str) -> SurvivalCurves:
    data = _read_groups(spec, "survfit", with_strata=True)
    frame, label = data.in_memory("survfit").counted().frame, grouping(data.spec.formula, "groups")
    codes = np.zeros(len(frame), int) if label is None else frame.codes(label)
    names, weights = group_names(data, label), frame.weights
    curves = {
        names[code]: kaplan_meier(frame.y[rows], None if weights is None else weights[rows])
        for code, rows in sorted(pd.Series(codes).groupby(codes).indices.items())
    }
    heading = [f"Call: {wrapped(spec.call('survfit'))}"]
    notes = [*filter(None, [missing_note(data.tally.n_missing)]), event_note(data)]
    return SurvivalCurves(curves, heading, notes, level, conf_type)


class LogRankTest(TableInParts):
    """Each group's observed and expected events. It has `statistic`, `df` and `p_value`."""

    _metadata = [*Table._metadata, "statistic", "df", "p_value"]  # noqa: RUF012
    statistic: float
    df: int
    p_value: float

    def _parts(self) -> Iterable[Part]:
        chisq, p = format_number(rounded(self.statistic, 1), 3), format_p_value(self.p_value, 1)
        test = f" Chisq= {chisq}  on {self.df} degrees of freedom, p= {p}"
        return [self.heading, "", Table.of(pd.DataFrame(self), digits=3), "", test, "", self.footer]


def log_rank(spec: Specification, rho: float) -> LogRankTest:
    """Each time has the weight S(t-)^rho, as in Harrington and Fleming (1982)."""
    if not (isinstance(rho, int | float) and 0 <= rho < np.inf):
        raise LinregError(f"rho must be a number from 0 up, such as 1; got {rho!r}.")
    data = _read_groups(spec, "survdiff", with_strata=False)
    frame, label = data.in_memory("survdiff").frame, grouping(data.spec.formula, "groups")
    names = group_names(data, label)
    if label is None or not 2 <= len(names) <= MAX_GROUPS:
        raise LinregError(
            f"survdiff() compares from 2 to {MAX_GROUPS} groups, as in Surv(time, status) ~ arm; "
            f"got {len(names):,}. For the effect of a number, use coxph()."
        )
    sets, codes = RiskSets.of(frame.y), frame.codes(label)
    require_events(data, len(sets))
    first, end = sets.first[sets.cells], sets.end[sets.cells]
    n = (np.bincount(first, None, len(sets) + 1) - np.bincount(end, None, len(sets) + 1)).cumsum()
    n, d = 1.0 * n[:-1], np.bincount(sets.event_times)  # the numbers at risk, and of events
    survival = pd.Series(1 - d / n).groupby(sets.strata).cumprod()
    weights = survival.groupby(sets.strata).shift(fill_value=1.0).to_numpy() ** rho
    spread = weights**2 * d * (n - d) / np.maximum(n - 1, 1)  # the hypergeometric variance
    observed = np.bincount(codes[sets.events], weights[sets.event_times], len(names))
    expected, sizes = np.zeros((2, len(names)))
    variance = np.zeros((len(names), len(names)))
    for times, at_risk in _numbers_at_risk(first, end, codes, len(sets)):
        shares = at_risk / n[times]
        expected += shares @ (weights[times] * d[times])
        sizes += shares @ spread[times]
        variance -= (shares * spread[times]) @ shares.T
    variance += np.diag(sizes)
    statistic, df = score_test(observed - expected, variance, sizes)
    if not df:
        raise LinregError(
            "No two groups are at risk together at any event, so they cannot be compared. "
            "Check that the groups are not also the strata."
        )
    squares = np.square(observed - expected)
    columns = {"N": np.bincount(codes), "Observed": observed, "Expected": expected}
    columns["(O-E)^2/E"] = ratio(squares, expected)
    columns["(O-E)^2/V"] = ratio(squares, variance.diagonal())
    table = LogRankTest(columns, names)
    missing = missing_note(data.tally.n_missing)
    table.__dict__.update(
        heading=f"Call:\n{wrapped(spec.call('survdiff', *[f'rho = {rho:g}'] * bool(rho)))}"
        + (missing and f"\n\nn={len(frame)}, {missing}."),
        footer=event_note(data),
        statistic=statistic,
        df=df,
        p_value=float(chi_squared_tail(statistic, df)),
    )
    return table


def _numbers_at_risk(
    first: Integers, end: Integers, codes: Integers, n_times: int
) -> Iterator[tuple[slice, Floats]]:
    """For each block of times, a row for each group. They are whole, so running sums are exact."""
    n_groups, signs = int(codes.max()) + 1, np.repeat([1.0, -1.0], len(codes))
    places = np.concatenate([first, end]), np.tile(codes, 2)
    changes = sparse.csr_array((signs, places), (n_times + 1, n_groups))
    counts, step = np.zeros((1, n_groups)), BLOCK_VALUES // n_groups
    for start in range(0, n_times, step):
        times = slice(start, min(start + step, n_times))
        counts = counts[-1] + changes[times].toarray().cumsum(axis=0)
        yield times, counts.T
