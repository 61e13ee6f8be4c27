"""The plot of an event study: each period's estimate, with time along the bottom."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.inference.combinations import combine
from linreg.kinds.panels.terms import indicated
from linreg.plots.drawing.figures import Panel
from linreg.plots.drawing.scales import name_ticks
from linreg.plots.drawing.style import ACCENT, DARK, GUIDE, LIMIT, POINT, note, percent, set_titles
from linreg.plots.pictures import OF_ESTIMATES, OF_RESIDUALS
from linreg.plots.pictures.request import PlotRequest


def event_study(request: PlotRequest) -> list[Panel]:
    fit, design = request.fit, request.fit.design
    terms = {t[0]: i for i, t in enumerate(design.plain_terms) if len(t) == 1 and indicated(t[0])}
    if not terms:
        raise LinregError("plot('event') needs a term such as i(year, treated, ref = 2004).")
    table = np.c_[fit.coefficients, combine(fit.estimates).intervals(request.level)]
    panels: list[Panel] = []
    for label in request.chosen("term of i()", terms, list(terms)):
        suffixes = design.suffixes(*design.terms[terms[label]][0])
        factor, rows = design.factors.get(label), table[fit.assign == terms[label]]
        periods = factor.names(full=True) if factor else fit.data.learned[label, 0]
        time, *treated = indicated(label)
        # With a factor as the second variable, each of its levels gets a panel.
        own, _, groups = np.array([suffix.partition("::") for suffix in suffixes]).T
        for group in dict.fromkeys(groups):
            shown = pd.DataFrame(rows[groups == group], own[groups == group])
            title = f"Effect on {fit.spec.formula.response}"
            title += f", {treated[0]} = {group}" if group else ""
            titles = title, time.text, f"Estimate and {percent(request.level)} interval"
            panels.append(partial(_panel, shown=shown, periods=pd.Index(periods), titles=titles))
    return panels


def _panel(ax: Axes, shown: pd.DataFrame, periods: pd.Index, titles: tuple[str, str, str]) -> None:
    times: Floats = pd.to_numeric(periods, errors="coerce").to_numpy(float)
    if is_named := not np.isfinite(times).all():
        times = np.arange(len(periods), dtype=float)
    estimate, lower, upper = shown.reindex(periods).to_numpy().T
    is_reference, is_estimated = ~periods.isin(shown.index), ~np.isnan(estimate)
    # A code for the never treated, such as -1000, is a reference that lies far from every period.
    gaps = np.abs(times[:, None] - times[is_estimated]).min(axis=1, initial=np.inf)
    near = is_reference & (gaps <= np.ptp(times[is_estimated]) if is_estimated.sum() > 1 else True)
    set_titles(ax, *titles)
    ax.axhline(0, **GUIDE)
    ax.vlines(times[is_estimated], lower[is_estimated], upper[is_estimated], POINT, linewidth=2)
    ax.plot(times[is_estimated], estimate[is_estimated], "o", color=DARK, markersize=4.5)
    for time in times[near]:
        ax.axvline(time, **LIMIT)
        ax.plot(time, 0, "o", color=ACCENT, markerfacecolor="white", markersize=6, zorder=3)
    if is_named:
        name_ticks(ax.xaxis, list(periods))
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=not (times % 1).any()))
    captions = {"reference": is_reference, "not estimable": ~(is_reference | is_estimated)}
    note(ax, "; ".join(f"{k}: {', '.join(periods[m][:5])}" for k, m in captions.items() if m.any()))


PLOTS = OF_ESTIMATES | OF_RESIDUALS | {"event": event_study}
