"""Turn numbers, dates and factors into positions along an axis."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.ticker import FixedLocator, MaxNLocator, StrMethodFormatter
from numpy.typing import ArrayLike
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from linreg.arrays import Floats
from linreg.labels import english_order, level_label
from linreg.plots.drawing.figures import make_room
from linreg.plots.drawing.style import literal, shortened

_SMALLEST_TYPE, _USUAL_TYPE = 6.0, 9.0
_DURATIONS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def numbers(values: ArrayLike) -> Floats:
    """The values as floats, with NaN for any that cannot be drawn."""
    series = pd.Series(values)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if series.dtype.kind == "m":
        return series.dt.total_seconds().to_numpy()
    if is_datetime64_any_dtype(series):
        return np.asarray(dates.date2num(series.to_numpy(dtype="datetime64[us]")))
    floats = series.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(floats), floats, np.nan)


def is_factor(values: pd.Series) -> bool:
    """Whether the values are levels: text, booleans or categories."""
    return is_bool_dtype(values) or not (
        is_numeric_dtype(values)
        or values.dtype.kind in "mM"
        or isinstance(values.dtype, pd.PeriodDtype)
    )


def factor(values: pd.Series) -> tuple[Floats, list[str]]:
    """The position of each row's level (NaN if missing), and the levels in use, in R's order."""
    coded = pd.Categorical(values).remove_unused_categories()
    if not isinstance(values.dtype, pd.CategoricalDtype) and not is_numeric_dtype(values):
        coded = coded.reorder_categories(
            sorted(coded.categories, key=lambda level: english_order(level_label(level)))
        )
    levels = [level_label(level) for level in coded.categories]
    return np.where(coded.codes < 0, np.nan, coded.codes), levels


def horizontal(ax: Axes, values: pd.Series) -> Floats:
    """The positions of numbers or dates, with ticks to suit them."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind == "m":
        _duration_ticks(ax, numbers(values))
    if is_datetime64_any_dtype(values):
        locator = dates.AutoDateLocator(minticks=3, maxticks=7, tz=values.dt.tz)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=values.dt.tz))
    return numbers(values)


def _duration_ticks(ax: Axes, seconds: Floats) -> None:
    """At round numbers of the longest unit that suits them."""
    least, most = float(np.nanmin(seconds)), float(np.nanmax(seconds))
    unit, size = next((pair for pair in _DURATIONS if most - least >= 3 * pair[1]), _DURATIONS[-1])
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(least / size, most / size)
    ax.xaxis.set_major_locator(FixedLocator([tick * size for tick in ticks]))
    ax.xaxis.set_major_formatter(lambda position, _: f"{position / size:g} {unit}")


def count_ticks(ax: Axes, most: int = 5) -> None:
    """Put the horizontal ticks at whole numbers, with at most `most` steps between them."""
    ax.xaxis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def name_ticks(axis: XAxis | YAxis, names: Iterable[object], longest: int = 28) -> None:
    """Name the positions 0, 1, ..., from the left or from the top.

    Names that do not fit are turned, then made smaller, and at last only some are shown.
    """
    labels = [shortened(name, longest) for name in names]
    count, across = max(len(labels), 1), isinstance(axis, XAxis)
    width, height = make_room(axis.axes)
    points_each = 72 * (width if across else height) / count
    size = min(max(points_each / 1.3, _SMALLEST_TYPE), _USUAL_TYPE)
    step = math.ceil(1.1 * size / points_each)
    properties = literal("".join(labels))
    if across and 0.65 * size * max(map(len, labels), default=0) > points_each:
        slanted = points_each > 2 * size
        properties |= {"rotation": 45 if slanted else 90, "rotation_mode": "anchor", "ha": "right"}
        properties |= {"va": "top" if slanted else "center"}
    axis.set_ticks(range(0, len(labels), step), labels[::step], fontsize=size, **properties)
    if across:
        axis.axes.set_xlim(-0.5, count - 0.5)
    else:
        axis.axes.set_ylim(count - 0.5, -0.5)
