"""A DataFrame that prints as R would print it."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg.report.axes import axis
from linreg.report.escaping import EscapingFrame
from linreg.report.grid import Grid, table_text
from linreg.report.markup import HTML, LATEX, MARKDOWN, Destination, deliver
from linreg.report.styles import STYLES

MOST_ROWS = 100
ROWS_AT_EACH_END = 10


class Table(EscapingFrame):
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
    _style = "matrix"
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
        style: str = "matrix",
        digits: int | None = None,
    ) -> "Table":
        """A table of a 2-D array, a dict of columns or a DataFrame.

        Nothing is copied, so the table shares its values with the caller. An array is cheapest.
        `style` is the R object to print like: "matrix", "frame", "anova" or "coefficients";
        or "sparse", a matrix with blanks.
        """
        table = cls(data, axis(index), axis(columns), copy=False)
        table.__dict__.update(heading=heading, footer=footer, _style=style, _digits=digits)
        return table

    def __repr__(self) -> str:
        return table_text(self._grid(cut=True))

    def _repr_html_(self) -> str:
        return HTML.table(self._grid(cut=True))

    def to_markdown(self, buf: Destination = None, **pandas_options: Any) -> str | None:
        """The table as Markdown, returned or written to `buf`. Other keywords go to pandas.

        >>> print(Table.of({"GVIF": [1.25, 10.0]}, ["age", "x_1"]).to_markdown())
        |      |   GVIF |
        |:-----|-------:|
        | age  |   1.25 |
        | x\\_1 |  10.00 |
        """
        if pandas_options:
            return super().to_markdown(buf=buf, **pandas_options)
        return deliver(MARKDOWN.table(self._grid()), buf)

    def to_latex(self, buf: Destination = None, **pandas_options: Any) -> str | None:
        r"""The table as LaTeX, returned or written to `buf`. Other keywords go to pandas.

        >>> print(Table.of({"2.5 %": [1.25]}, ["age"]).to_latex())
        \begin{tabular}{lr}
        \hline
             &   2.5 \% \\
        \hline
         age &     1.25 \\
        \hline
        \end{tabular}
        """
        if pandas_options:
            return super().to_latex(buf=buf, **pandas_options)
        return deliver(LATEX.table(self._grid()), buf)

    def to_html(self, buf: Destination = None, **pandas_options: Any) -> str | None:
        """The table as HTML, returned or written to `buf`. Other keywords go to pandas.

        >>> print(Table.of({"GVIF": [1.25]}, ["I(age < 30)"]).to_html())
        <table ...>I(age &lt; 30)</td><td style="text-align: right;"> 1.25</td></tr>
        </tbody>
        </table>
        """
        if pandas_options:
            return super().to_html(buf=buf, **pandas_options)
        return deliver(HTML.table(self._grid()), buf)

    def _grid(self, cut: bool = False) -> Grid:
        """The formatted cells. With `cut`, a long matrix or frame gives its head and tail."""
        cut = cut and len(self) > MOST_ROWS and self._style in ("matrix", "frame")
        shown = self.iloc[np.r_[:ROWS_AT_EACH_END, -ROWS_AT_EACH_END:0]] if cut else self
        style = STYLES[self._style]
        grid = style(shown) if self._digits is None else style(shown, self._digits)
        grid = replace(grid, heading=self.heading, footer=self.footer)
        return grid.with_gap(len(self) - len(shown)) if cut else grid
