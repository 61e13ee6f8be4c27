"""Survival curves with the numbers at risk, and coefficients against time."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.interpolate import CubicSpline
from scipy.special import ndtri

from linreg.arrays import Floats
from linreg.diagnostics.checks.findings import p_text
from linreg.errors import LinregError, fraction
from linreg.plots.drawing import style
from linreg.plots.drawing.figures import figure, is_own, make_room
from linreg.plots.pictures.request import named

LINE = 12.5  # points from one row of the numbers at risk to the next
MAX_MARKS = 500  # on a curve; more would only thicken it
MAX_CURVES = 28  # as many as colours and dashes can tell apart
MAX_POINTS = 5000


@dataclass(frozen=True, eq=False)
class CurvesPanel:
    curves: dict[str, Any]
    bands: dict[str, tuple[Floats, Floats]]
    level: float
    has_marks: bool
    has_numbers: bool
    ticks: Any
    xlabel: str

    def __call__(self, ax: Axes) -> None:
        style.set_titles(ax, "", self.xlabel, "Survival probability")
        origin = min(0, *(curve.times[0] for curve in self.curves.values()))
        last = max(curve.times[-1] for curve in self.curves.values())
        entries = []
        for i, (name, curve) in enumerate(self.curves.items()):
            color, times = style.level_color(i), np.r_[origin, curve.times]
            look: dict[str, Any] = {"color": color, "linestyle": style.level_dashes(i)}
            (line,) = ax.step(times, np.r_[1, curve.survival], where="post", lw=1.6, **look)
            entries.append((line, name))
            if name in self.bands:
                lower, upper = (np.r_[1, end] for end in self.bands[name])
                # A band that ends with the last row must still reach up to that row's time.
                lower, upper = (pd.Series(end).ffill(limit=1) for end in (lower, upper))
                ax.fill_between(times, lower, upper, step="post", color=color, alpha=0.15, lw=0)
            if self.has_marks and len(at := np.flatnonzero(curve.n_censor)) <= MAX_MARKS:
                ax.plot(curve.times[at], curve.survival[at], "|", color=color, ms=6, mew=1)
        ticks = self._ticks(origin, last)
        width = ((last if self.ticks is None else ticks.max()) - origin) or 1
        ax.set(xticks=ticks, xlim=(origin - 0.04 * width, origin + 1.03 * width), ylim=(0, 1.02))
        if 1 < len(entries) <= MAX_CURVES:
            style.legend(ax, entries, longest=40)
        if self.bands:
            ax.set_title(f"{style.percent(self.level)} pointwise bands", loc="right", **style.NOTE)
        if self.has_numbers:
            self._numbers(ax, ticks)

    def _ticks(self, origin: float, last: float) -> Floats:
        if self.ticks is None:
            ticks = np.array(MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]).tick_values(origin, last))
            return ticks[(origin <= ticks) & (ticks <= last)]
        ticks = np.ravel(self.ticks)
        if ticks.dtype.kind not in "iuf" or not (len(ticks) and np.isfinite(ticks).all()):
            raise LinregError("times must be numbers in the unit of the data, such as [0, 12, 24].")
        return ticks

    def _numbers(self, ax: Axes, ticks: Floats) -> None:
        if is_own(ax):
            make_room(ax, width=7, height=4.4 + LINE / 72 * len(self.curves))

        def write(
            text: str, x: float, row: float, along: Any, shift: float = 0, **look: Any
        ) -> None:
            place, look = (shift, -42 - LINE * row), look | style.literal(text)
            axes = (along, "axes fraction")
            ax.annotate(text, (x, 0), place, axes, "offset points", va="top", size=9, **look)

        write("Number at risk", 0, 0, "axes fraction", weight="bold")
        for i, (name, curve) in enumerate(self.curves.items()):
            color = style.level_color(i) if len(self.curves) > 1 else "black"
            write(style.shortened(name), 0, i + 1.1, "axes fraction", -10, ha="right", color=color)
            for time, count in zip(ticks, curve.at_risk(ticks), strict=True):
                write(f"{count:,.0f}", time, i + 1.1, "data", ha="center", color=color)


def drift_picture(drift: Any, p_values: pd.Series, terms: Any, level: float, ax: Any) -> Figure:
    names, known = list(drift.terms.index), [*drift.terms.index, *drift.terms]
    if terms is not None:
        given = [terms] if isinstance(terms, str) else terms
        wanted = {named(term, "term or coefficient", known) for term in given}
        names = [name for name in names if wanted & {name, drift.terms[name]}]
    draw = partial(_drift_panel, drift, p_values, fraction("level", level))
    return figure([partial(draw, name) for name in names], ax)


def _drift_panel(drift: Any, p_values: pd.Series, level: float, name: str, ax: Axes) -> None:
    x, y, term = drift.transformed, drift.residuals[name].to_numpy(), drift.terms[name]
    title = f"{style.shortened(term, 36)}: {p_text(p_values[term])}"
    style.set_titles(ax, title, "Time", f"Coefficient of {name}")
    some = slice(None, None, len(x) // MAX_POINTS + 1)
    ax.plot(x[some], y[some], "o", color=style.POINT, ms=3, mew=0, alpha=0.55)
    ax.axhline(drift.coefficients[name], **style.LIMIT)
    if len(distinct := np.unique(x)) > 1:
        grid, knots = np.linspace(x.min(), x.max(), 100), min(4, len(distinct), len(x) - 1)
        places = np.quantile(distinct, np.linspace(0, 1, max(knots, 2)))
        spline = CubicSpline(places, np.eye(len(places)), bc_type="natural")
        root = np.sqrt(drift.weights)
        hat = np.linalg.pinv(root[:, None] * spline(x)) * root
        basis, b = spline(grid), hat @ y
        spread = np.var(y - spline(x) @ b, ddof=min(len(b), len(y) - 1))
        margin = ndtri((1 + level) / 2) * np.sqrt(spread * (basis @ (hat @ hat.T) * basis).sum(1))
        smooth = basis @ b
        ax.fill_between(
            grid, smooth - margin, smooth + margin, color=style.ACCENT, alpha=0.18, lw=0
        )
        ax.plot(grid, smooth, **style.TREND)
        order = np.argsort(x)
        times = np.interp(np.linspace(x.min(), x.max(), 7)[1:-1], x[order], drift.times[order])
        times = np.unique([float(f"{time:.2g}") for time in times])
        ax.set_xticks(np.interp(times, drift.times[order], x[order]), [f"{t:g}" for t in times])
    style.note(ax, f"dashed: the estimate; {style.percent(level)} band")
