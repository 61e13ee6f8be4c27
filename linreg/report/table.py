"""A DataFrame and a Series that print as R prints a table and a named vector."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from linreg.report.escaping import EscapingFrame, EscapingSeries
from linreg.report.exports import exported, written
from linreg.report.grid import Grid, label, labels_of, table_text, vector_text
from linreg.report.markup import HTML, LATEX, MARKDOWN, Destination, Markup
from linreg.report.styles import STYLES, column_cells

MAX_HEADINGS = 10
MAX_ROWS = 100
HEAD_AND_TAIL = np.r_[:10, -10:0]  # the rows that are shown of more
MAX_SIDE_BY_SIDE = 6


class GridExports:
    """Exports in R's format, for a subclass of DataFrame or Series that has a `_grid`."""

    def _grid(self, cut: bool = False) -> Grid:
        """The formatted cells. With `cut`, a long table gives only its head and tail."""
        raise NotImplementedError

    def _cells(self, options: Mapping[str, Any], cut: bool = False) -> tuple[Grid, pd.DataFrame]:
        return self._grid(cut), self

    def _repr_html_(self) -> str:
        return written([self], HTML, cut=True)

    def to_markdown(self, buf: Destination = None, **options: Any) -> str | None:
        """The table as Markdown, returned or written to `buf`. It takes pandas' keywords.

        >>> print(Table.of({"GVIF": [1.25, 10.0]}, ["age", "x_1"]).to_markdown())
        |      |   GVIF |
        |:-----|-------:|
        | age  |   1.25 |
        | x\\_1 |  10.00 |
        """
        return self._exported(MARKDOWN, buf, options)

    def to_latex(self, buf: Destination = None, **options: Any) -> str | None:
        r"""The table as LaTeX, returned or written to `buf`. It takes pandas' keywords.

        >>> print(Table.of({"2.5 %": [1.25]}, ["age"]).to_latex())
        \begin{tabular}{lr}
        \hline
             &   2.5 \% \\
        \hline
         age &     1.25 \\
        \hline
        \end{tabular}
        """
        return self._exported(LATEX, buf, options)

    def to_html(self, buf: Destination = None, **options: Any) -> str | None:
        """The table as HTML, returned or written to `buf`. It takes pandas' keywords.

        >>> print(Table.of({"GVIF": [1.25]}, ["I(age < 30)"]).to_html())
        <table ...>I(age &lt; 30)</td><td style="text-align: right;"> 1.25</td></tr>
        </tbody>
        </table>
        """
        return self._exported(HTML, buf, options)

    def _exported(self, markup: Markup, buf: Destination, options: Any) -> str | None:
        return exported([self], markup, buf, options, self)

    def __deepcopy__(self: Any, memo: Any = None) -> Any:
        """pandas' copy would drop the class and the notes. The records behind it never change."""
        duplicate = type(self)(self.copy())
        for name in vars(self).keys() & self._metadata:
            kept = vars(self)[name]
            vars(duplicate)[name] = deepcopy(kept, memo) if isinstance(kept, GridExports) else kept
        duplicate.attrs = deepcopy(self.attrs, memo)
        return duplicate


class Table(GridExports, EscapingFrame):
    """A DataFrame at full precision whose `repr` is R's text. What is derived prints as pandas'.

    >>> table = Table.of({"Df": [1, 8], "Sum Sq": [2 / 3, 12.5]}, ["x", "Residuals"], style="anova")
    >>> table
              Df  Sum Sq
    x          1  0.6667
    Residuals  8 12.5000
    >>> float(table.loc["x", "Sum Sq"])
    0.6666666666666666
    """

    _metadata = ["heading", "footer", "_style", "_digits"]  # noqa: RUF012 (what pandas pickles)
    heading = ""
    footer = ""
    _style: str | Callable[..., Grid] = "matrix"
    _digits: int | None = None

    @classmethod
    def of(
        cls,
        data: Any,
        index: Any = None,
        columns: Any = None,
        *,
        heading: str = "",
        footer: str = "",
        style: str | Callable[..., Grid] = "matrix",
        digits: int | None = None,
    ) -> "Table":
        """A table of a 2-D array, a dict of columns or a DataFrame.

        Nothing is copied, so the table shares its values with the caller.
        `style` is the R object to print like: "matrix", "frame", "anova" or "coefficients";
        or "sparse", a matrix with blanks; or a function from the table to its cells.
        """
        table = cls(data, _own(index), _own(columns), copy=False)
        table.__dict__.update(heading=heading, footer=footer, _style=style, _digits=digits)
        return table

    def __repr__(self) -> str:
        return table_text(self._grid(cut=True))

    def _grid(self, cut: bool = False) -> Grid:
        cut = cut and len(self) > MAX_ROWS and self._style in ("matrix", "frame")
        shown = self.iloc[HEAD_AND_TAIL] if cut else self
        style = STYLES[self._style] if isinstance(self._style, str) else self._style
        grid = style(shown) if self._digits is None else style(shown, self._digits)
        grid = replace(grid, heading=self.heading, footer=self.footer)
        return grid.with_gap(len(self) - len(shown)) if cut else grid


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
        vector = cls(values, _own(index), copy=False)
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
        if not 0 < len(self) <= MAX_SIDE_BY_SIDE:
            return column
        cells = [[cell] for cell in column.columns[0]]
        return Grid(None, column.labels or [], cells, footer=self._footer)

    def _cells(self, options: Mapping[str, Any], cut: bool = False) -> tuple[Grid, pd.DataFrame]:
        """To pandas a Series is one column, so keywords about columns or labels keep it one."""
        grid, header = self._grid(cut), options.get("header", ())
        names_each = pd.api.types.is_list_like(header) and len(header) == len(self) > 1
        is_column = options.keys() & {"columns", "header", "index", "formatters", "column_format"}
        if grid.labels is None and (names_each or not is_column):
            return grid, self.to_frame().T
        return self._as_column(cut), self.to_frame()

    def _as_column(self, cut: bool) -> Grid:
        cut = cut and len(self) > MAX_ROWS and not self._whole
        shown = self.iloc[HEAD_AND_TAIL] if cut else self
        name = "" if self.name is None else label(self.name)
        labels, cells = labels_of(shown.index), column_cells(shown, self._digits)
        grid = Grid(labels, [name], [cells], footer=self._footer)
        return grid.with_gap(len(self) - len(shown)) if cut else grid


@lru_cache
def _headings(*names: str) -> pd.Index:
    """The same few recur, and making an Index of them takes a fifth of a small fit's time."""
    return pd.Index(names)


def _own(labels: Any) -> Any:
    """A view of an Index, so that naming one table's axis renames no other."""
    is_short = isinstance(labels, list) and len(labels) <= MAX_HEADINGS
    if is_short and {*map(type, labels)} == {str}:
        labels = _headings(*labels)
    return labels.view() if isinstance(labels, pd.Index) else labels
