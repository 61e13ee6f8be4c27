"""A Series that prints as R prints a named vector."""

from typing import Any

import pandas as pd

from linreg.report.escaping import EscapingSeries
from linreg.report.grid import Grid, label, vector_text
from linreg.report.styles import column_cells
from linreg.report.table import HEAD_AND_TAIL, MOST_ROWS, GridExports, axis

MOST_SIDE_BY_SIDE = 6


class Vector(GridExports, EscapingSeries):
    """A Series at full precision whose `repr` is R's text. What is derived prints as pandas'.

    >>> slopes = Vector.of([34.55384088, -0.950049354], ["(Intercept)", "lstat"])
    >>> slopes
    (Intercept)       lstat
     34.5538409  -0.9500494
    >>> float(slopes["lstat"])
    -0.950049354
    """

    _metadata = [*pd.Series._metadata, "_digits", "_gap", "_whole", "_footer"]  # noqa: RUF012
    _digits = 7
    _gap = 1
    _whole = False
    _footer = ""

    @classmethod
    def of(
        cls,
        values: Any,
        index: Any,
        *,
        digits: int = 7,
        gap: int = 1,
        whole: bool = False,
        footer: str = "",
    ) -> "Vector":
        """Named values, printed `gap` spaces apart. Many print as head and tail, unless `whole`."""
        vector = cls(values, axis(index), copy=False)
        vector.__dict__.update(_digits=digits, _gap=gap, _whole=whole, _footer=footer)
        return vector

    def __repr__(self) -> str:
        if self.empty:
            return "named numeric(0)"
        grid = self._as_column(cut=True)
        text = vector_text(grid.labels or [], grid.columns[0], self._gap)
        cut = f"[{grid.left_out:,} values left out]" if grid.left_out else ""
        return "\n".join(filter(None, [text, cut, self._footer]))

    def _grid(self, cut: bool = False) -> Grid:
        """A few values go side by side, as R has them; more would run off a page."""
        column = self._as_column(cut)
        if not 0 < len(self) <= MOST_SIDE_BY_SIDE:
            return column
        cells = [[cell] for cell in column.columns[0]]
        return Grid(None, column.labels or [], cells, footer=self._footer)

    def _as_column(self, cut: bool) -> Grid:
        cut = cut and len(self) > MOST_ROWS and not self._whole
        shown = self.iloc[HEAD_AND_TAIL] if cut else self
        name = "" if self.name is None else label(self.name)
        labels, cells = list(map(label, shown.index)), column_cells(shown, self._digits)
        grid = Grid(labels, [name], [cells], footer=self._footer)
        return grid.with_gap(len(self) - len(shown)) if cut else grid
