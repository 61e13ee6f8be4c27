"""A DataFrame and a Series in pandas' layouts, whose exports keep text as text.

pandas writes labels into LaTeX and Markdown as they are, so `R&D` or `Pr(>|t|)` breaks the table.
What is derived from these classes is of these classes, so `.round(2)` or `.head()` is as safe.
"""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from linreg.report.grid import label
from linreg.report.latex import latex_escaped, with_commands
from linreg.report.markup import Destination, deliver, markdown_escaped, without_mathematics

Escape = Callable[[Any], Any]


class EscapingFrame(pd.DataFrame):
    @property
    def _constructor(self) -> type[pd.DataFrame]:
        return EscapingFrame

    @property
    def _constructor_sliced(self) -> type[pd.Series]:
        return EscapingSeries

    def to_latex(self, buf: Destination = None, **options: Any) -> str | None:
        """As pandas' method, with labels and cells escaped unless `escape=False`."""
        if options.pop("escape", None) is False:
            return super().to_latex(buf, escape=False, **options)
        escape = _of_text(latex_escaped)
        if options.get("columns") is not None:
            options["columns"] = list(map(escape, options["columns"]))
        if isinstance(formatters := options.get("formatters"), dict):
            options["formatters"] = {escape(name): how for name, how in formatters.items()}
        if caption := options.get("caption"):
            is_one = isinstance(caption, str)
            options["caption"] = _caption(caption) if is_one else tuple(map(_caption, caption))
        return _escaped(self, escape).to_latex(buf, escape=False, **options)

    def to_markdown(self, buf: Destination = None, **options: Any) -> str | None:
        """As pandas' method, with labels and cells escaped."""
        is_markdown = options.get("tablefmt", "pipe") in ("pipe", "github")
        table = _escaped(self, _of_text(markdown_escaped if is_markdown else str))
        table.index, table.columns = (  # a tuple would be shown by its repr, which undoes escapes
            axis.map(label) if axis.nlevels > 1 else axis for axis in table.axes
        )
        shown = [table.index] * bool(options.get("index", True)) + [c for _, c in table.items()]
        # tabulate would print the level 007 as 7.
        texts = [j for j, cells in enumerate(shown) if any(isinstance(c, str) for c in cells)]
        return table.to_markdown(buf=buf, **{"disable_numparse": texts} | options)

    def to_html(self, buf: Destination = None, **options: Any) -> str | None:
        """As pandas' method. No pair of dollar signs is taken for mathematics."""
        if not options.get("escape", True) or options.keys() & {"render_links", "encoding"}:
            return super().to_html(buf, **options)
        return deliver(without_mathematics(super().to_html(**options)), buf)

    def _repr_html_(self) -> str | None:
        page = super()._repr_html_()
        return page and without_mathematics(page)


class EscapingSeries(pd.Series):
    @property
    def _constructor(self) -> type[pd.Series]:
        return EscapingSeries

    @property
    def _constructor_expanddim(self) -> type[pd.DataFrame]:
        return EscapingFrame

    def to_latex(self, buf: Destination = None, **options: Any) -> str | None:
        """As pandas' method, with labels and cells escaped unless `escape=False`."""
        return self.to_frame().to_latex(buf, **options)

    def to_markdown(self, buf: Destination = None, **options: Any) -> str | None:
        """As pandas' method, with labels and cells escaped."""
        return self.to_frame().to_markdown(buf, **options)

    def to_html(self, buf: Destination = None, **options: Any) -> str | None:
        """As the DataFrame's method, for a table of one column."""
        return self.to_frame().to_html(buf, **options)


def _of_text(escape: Callable[[str], str]) -> Escape:
    """Numbers, dates and missing values are left for pandas to format."""

    def escaped(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(escaped, value))
        return escape(label(value)) if isinstance(value, str | pd.Interval) else value

    return escaped


def _escaped(frame: pd.DataFrame, escape: Escape) -> pd.DataFrame:
    table = pd.DataFrame(frame, copy=True)
    for j, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            table.isetitem(j, table.iloc[:, j].astype(object).map(escape))
    table.index, table.columns = (
        axis.map(escape).set_names(list(map(escape, axis.names))) for axis in table.axes
    )
    return table


def _caption(text: str) -> str:
    """One that has a command or a formula in it was written as LaTeX."""
    return with_commands(text) if re.search(r"\\|\$\S(.*\S)?\$", text) else latex_escaped(text)
