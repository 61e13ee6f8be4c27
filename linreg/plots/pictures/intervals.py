"""What the plot of a table of means, contrasts or slopes shows."""

from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.inference.means.estimated import KeyedEstimates
from linreg.plots.drawing.figures import figure
from linreg.plots.drawing.intervals import Intervals, interval_panels


def plot_table(
    estimated: KeyedEstimates, table: pd.DataFrame, letters: str | None, ax: Axes | None
) -> Figure:
    return figure(interval_panels(replace(_shown(estimated), table=table, letters=letters)), ax)


def plot_terms(terms: dict[str, KeyedEstimates], ax: Axes | None) -> Figure:
    shown = [replace(_shown(estimated), title=term) for term, estimated in terms.items()]
    return figure([panel for each in shown for panel in interval_panels(each)], ax)


def _shown(estimated: KeyedEstimates) -> Intervals:
    table, count = estimated.frame(), estimated.keys.shape[1]
    split = count - len(estimated.by)
    return Intervals(
        table,
        keys=table.columns[:split].tolist(),
        by=table.columns[split:count].tolist(),
        quantity=estimated.quantity,
        level=estimated.level,
        null=estimated.null,
        adjusted=bool(estimated.adjustment),
    )
