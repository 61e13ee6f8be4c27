"""The cells of a table of means, contrasts or slopes."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.labels import level_label
from linreg.report.grid import Grid, label
from linreg.report.numbers import format_column

ON_ONE_SCALE = ("estimate", "SE", "lower", "upper")


@dataclass(frozen=True)
class _KeyedGrid(Grid):
    texts: list[str] = field(default_factory=list)  # the columns that are set flush left

    @property
    def alignment(self) -> list[str]:
        return ["left" if name in self.texts else "right" for name in self.names]


def estimates_grid(table: pd.DataFrame) -> Grid:
    """Keys, then numbers. An estimate and its interval have the decimals that its SE deserves."""
    numbers = {name: table[name].to_numpy(float) for name in ON_ONE_SCALE if name in table}
    cells, texts = _to_common_decimals(numbers), []
    for name, column in table.items():
        if name == "statistic":
            cells[name] = [_fixed(value, 3) for value in column]
        elif name == "p_value":
            cells[name] = ["<0.0001" if p < 0.0001 else _fixed(p, 4) for p in column]
        elif column.dtype.kind == "f":
            cells.setdefault(name, format_column(column, 5, nan="NaN"))
        else:
            cells[name] = [label(level_label(value)) for value in column]
            texts.append(label(name))
    return _KeyedGrid(None, list(map(label, table)), [cells[name] for name in table], texts=texts)


def _to_common_decimals(numbers: dict[str, Floats]) -> dict[str, list[str]]:
    """Enough for three digits of the smallest standard error, or of a hundredth of the largest."""
    errors = numbers.get("SE", np.empty(0))
    errors = errors[np.isfinite(errors) & (errors > 0)]
    if len(errors):
        sizes = np.abs(np.concatenate(list(numbers.values())))
        least, most = max(errors.min(), errors.max() / 100), sizes[np.isfinite(sizes)].max()
        if least > 1e-5 and most < min(1e9 * least, 1e12):
            decimals = max(0, 2 - math.floor(math.log10(least)))
            return {name: [_fixed(x, decimals) for x in xs] for name, xs in numbers.items()}
    return {name: format_column(values, 4, nan="NaN") for name, values in numbers.items()}


def _fixed(value: float, decimals: int) -> str:
    if not math.isfinite(value) or abs(value) > 1e12:
        return format_column([value], 4, nan="NaN")[0]
    return f"{value:z.{decimals}f}"
