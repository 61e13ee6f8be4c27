"""Survival curves: Kaplan and Meier's (1958), and those that a Cox model predicts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError, fraction, one_of
from linreg.kinds.survival.risk_sets import ranked_times
from linreg.kinds.survival.terms import STATUS
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CONF_TYPES = ("log", "log-log", "plain")
ROUNDING = 1e-9  # in a curve's height


@dataclass(frozen=True, eq=False)
class SurvivalCurve:
    """At each time when a row starts or stops. The counts are weighted."""

    records: int
    n: float
    times: Floats
    n_risk: Floats  # just before the time
    n_event: Floats
    n_censor: Floats
    survival: Floats
    log_errors: Floats  # the standard errors of its logarithm

    def at_risk(self, times: Floats) -> Floats:
        """Up to the first entry, it is the number who enter then."""
        first = (self.n_risk > 0).argmax()
        return np.r_[self.n_risk, 0][np.searchsorted(self.times, times).clip(first)]

    @np.errstate(all="ignore")
    def band(self, level: float, conf_type: str) -> tuple[Floats, Floats]:
        height, margin = self.survival, ndtri((1 + level) / 2) * self.log_errors
        ends = np.array([-margin, margin])
        if conf_type == "log-log":
            found = height ** np.exp(ends / np.log(height))
        else:
            found = height * (np.exp(ends) if conf_type == "log" else 1 + ends)
        lower, upper = np.where(height > 0, found.clip(0, 1), np.nan)
        return lower, upper


@np.errstate(all="ignore")
def kaplan_meier(y: Floats, weights: Floats | None) -> SurvivalCurve:
    """The variance is Greenwood's, or for weights that are no counts the infinitesimal jackknife's.

    That is the sum of the rows' squared influences on the logarithm of the curve.
    """
    start, stop, times = ranked_times(y)
    status, weights = y[:, STATUS], np.ones(len(y)) if weights is None else weights

    def by_time(places: Integers, values: Floats) -> Floats:
        return np.bincount(places + 1, values, len(times) + 1)[1:].astype(float)

    def staying(values: Floats) -> Floats:
        """The sum over the rows that have started by each time, and stop after it."""
        later = (by_time(stop, values) - by_time(start, values))[::-1].cumsum()[::-1]
        return np.r_[later[1:], 0]

    events, censored = by_time(stop, weights * status), by_time(stop, weights * (1 - status))
    # Counting the rows shows an empty set exactly, where the weights would leave rounding.
    is_empty = staying(np.ones(len(y))) == by_time(start, np.ones(len(y)))
    survivors = np.where(is_empty, 0, staying(weights) - by_time(start, weights)) + censored
    n_risk = survivors + events
    variances = np.where(events > 0, events / n_risk / survivors, 0).cumsum()
    if (weights % 1).any():
        # While a row is at risk, its influence is the rise in Greenwood's sum since it entered.
        squares, entered = weights**2, np.r_[0, variances][start + 1]
        powers = [staying(squares * np.nan_to_num(entered, posinf=0) ** k) for k in range(3)]
        ongoing = powers[0] * variances**2 - 2 * powers[1] * variances + powers[2]
        final = np.where(status > 0, 1 / survivors[stop], 0) - variances[stop] + entered
        variances = by_time(stop, squares * final**2).cumsum() + ongoing.clip(0)
    survival = np.where(events > 0, survivors / n_risk, 1).cumprod()
    errors = np.sqrt(variances)
    return SurvivalCurve(len(y), weights.sum(), times, n_risk, events, censored, survival, errors)


def with_hazard(
    counts: SurvivalCurve, times: Floats, hazard: Floats, variances: Floats
) -> SurvivalCurve:
    """The rows of `counts`, with a cumulative hazard that is given at its events' `times`."""
    places = np.searchsorted(times, counts.times, "right")
    survival, errors = np.exp(-np.r_[0, hazard][places]), np.sqrt(np.r_[0, variances][places])
    return replace(counts, survival=survival, log_errors=errors)


class SurvivalCurves(Exportable):
    """One curve or several. It prints each one's size and median, and has `summary` and `plot`."""

    __slots__ = ("_conf_type", "_curves", "_heading", "_is_predicted", "_level", "_notes")

    def __init__(
        self,
        curves: dict[str, SurvivalCurve],
        heading: list[str],
        notes: list[str],
        level: float,
        conf_type: str,
        is_predicted: bool = False,
    ) -> None:
        self._curves, self._heading, self._notes = curves, heading, notes
        self._level, self._is_predicted = fraction("level", level), is_predicted
        self._conf_type = one_of("conf_type", conf_type, CONF_TYPES)

    def _parts(self) -> Iterable[Part]:
        limits = {"lower": f"{self._level:g}LCL", "upper": f"{self._level:g}UCL"}
        table = Table.of(self.median().rename(columns=limits), digits=3)
        return [*self._heading, "", table, "", *self._notes]

    def median(self) -> Table:
        """Each curve's `n`, `events` and `median`, with the times at which its band crosses a half.

        One that is never reached is NaN. With weights, `n` is their sum and `records` the rows.

        >>> survfit("Surv(time, status) ~ 1", BrainCancer).median()
          n events median lower upper
         88     35   47.8 33.41    NA
        """
        rows = [
            [curve.records, curve.n, curve.n_event.sum()]
            + [_halfway(curve.times, each) for each in (curve.survival, *self._band(curve))]
            for curve in self._curves.values()
        ]
        names = ["records", "n", "events", "median", "lower", "upper"]
        table = pd.DataFrame(rows, list(self._curves), names)
        if (table["n"] == table["records"]).all():
            table["n"] = table.pop("records")
        return Table.of(table)

    def summary(self, times: Any = None) -> Table:
        """The curves at each event, or at `times`, with the events since the time before.

        A time past a curve's last row is left out, since nothing is known of it.

        >>> survfit("Surv(time, status) ~ 1", BrainCancer).summary(times=[20, 60]).round(3)
           time  n_risk  n_event  survival     SE  lower  upper
        0  20.0    48.0     23.0     0.713  0.051  0.620  0.820
        1  60.0     5.0     12.0     0.452  0.074  0.328  0.621
        """
        if times is not None:
            times = np.ravel(times)
            if times.dtype.kind not in "iuf" or np.isnan(times).any():
                raise LinregError("times must be numbers in the unit of the data, such as [1, 5].")
            times = np.unique(times).astype(float)
        found = [self._at(curve, times) for curve in self._curves.values()]
        table = pd.DataFrame({name: np.hstack([f[name] for f in found]) for name in found[0]})
        if len(found) > 1:
            table.insert(
                0, "strata", np.repeat(list(self._curves), [len(f["time"]) for f in found])
            )
        return Table.of(table, style="frame", digits=4)

    def plot(
        self,
        *,
        conf_int: bool | None = None,
        at_risk: bool | None = None,
        marks: bool | None = None,
        times: Any = None,
        xlabel: str = "Time",
        ax: "Axes | None" = None,
    ) -> "Figure":
        """The curves, with their bands, a mark at each censored time and the numbers at risk.

        By default up to four curves have bands, and curves from a Cox model have neither marks nor
        numbers. `times` are the ticks, under which those numbers stand.

        >>> survfit("Surv(time, status) ~ sex", BrainCancer).plot(xlabel="Months")
        <Figure ...>
        """
        from linreg.kinds.survival.drawing import CurvesPanel
        from linreg.plots.drawing.figures import figure

        curves, is_observed = self._curves, not self._is_predicted
        has_bands = len(curves) <= 4 if conf_int is None else conf_int
        panel = CurvesPanel(
            curves,
            {name: self._band(curve) for name, curve in curves.items() if has_bands},
            self._level,
            is_observed if marks is None else marks,
            is_observed and len(curves) <= 10 if at_risk is None else at_risk,
            times,
            xlabel,
        )
        return figure([panel], ax)

    def _band(self, curve: SurvivalCurve) -> tuple[Floats, Floats]:
        return curve.band(self._level, self._conf_type)

    def _at(self, curve: SurvivalCurve, times: Floats | None) -> dict[str, Floats]:
        times = curve.times[curve.n_event > 0] if times is None else times[times <= curve.times[-1]]
        places, (lower, upper) = np.searchsorted(curve.times, times, "right"), self._band(curve)
        errors = curve.survival * np.where(curve.survival > 0, curve.log_errors, np.nan)
        return {
            "time": times,
            "n_risk": curve.at_risk(times),
            "n_event": np.diff(np.r_[0, curve.n_event.cumsum()][places], prepend=0),
            "survival": np.r_[1, curve.survival][places],
            "SE": np.r_[0, errors][places],
            "lower": np.r_[1, lower][places],
            "upper": np.r_[1, upper][places],
        }


def _halfway(times: Floats, heights: Floats) -> float:
    """Where a curve rests at exactly a half, the median is the middle of that stretch."""
    reached, passed = times[heights < 0.5 + ROUNDING], times[heights < 0.5 - ROUNDING]
    if not len(reached):
        return np.nan
    return float(reached[0] + passed[0]) / 2 if len(passed) else float(reached[0])
