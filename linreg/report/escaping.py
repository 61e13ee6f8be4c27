"""A DataFrame and a Series in pandas' layouts, whose exports keep text as text.

pandas writes labels into LaTeX and Markdown as they are, so `R&D` or `Pr(>|t|)` breaks the table.
What is derived from these classes is of these classes, so `.round(2)` or `.head()` is as safe.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from linreg.report.grid import label
from linreg.report.latex import latex_authored, latex_escaped
from linreg.report.markup import (
    HTML,
    MARKDOWN,
    MARKDOWN_LAYOUTS,
    Destination,
    deliver,
    markdown_escaped,
    without_mathematics,
)
from linreg.report.numbers import format_column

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
        if "float_format" not in options and not isinstance(options.get("formatters"), list):
            options["formatters"] = _significant_digits(self) | (options.get("formatters") or {})
        if options.pop("escape", None) is False:
            return super().to_latex(buf, escape=False, **options)
        escape = _of_text(latex_escaped)
        if options.get("columns") is not None:
            options["columns"] = list(map(escape, options["columns"]))
        if isinstance(formatters := options.get("formatters"), dict):
            options["formatters"] = {escape(name): how for name, how in formatters.items()}
        if caption := options.get("caption"):
            texts = [caption] if isinstance(caption, str) else caption
            full, *short = map(latex_authored, texts)
            options["caption"] = (full, *short) if short else full
        if pd.api.types.is_list_like(options.get("header")):
            # pandas takes each name for a format string.
            names = (latex_authored(label(name)) for name in options["header"])
            options["header"] = [name.replace("{", "{{").replace("}", "}}") for name in names]
        return _escaped(self, escape).to_latex(buf, escape=False, **options)

    def to_markdown(self, buf: Destination = None, **options: Any) -> str | None:
        """As pandas' method, with labels and cells escaped."""
        file = {name: options.pop(name) for name in ("mode", "encoding") if name in options}
        escape = options.pop("escape", True)
        is_markdown = escape and options.get("tablefmt", "pipe") in MARKDOWN_LAYOUTS
        table = _escaped(self, _of_text(markdown_escaped if is_markdown else str))
        table.index, table.columns = (  # a tuple would be shown by its repr, which undoes escapes
            axis.map(label) if axis.nlevels > 1 else axis for axis in table.axes
        )
        caption, header = options.pop("caption", None) or "", options.pop("header", True)
        if header is not True:
            options["headers"] = [""] * self.shape[1] if header is False else list(header)
        if is_markdown and isinstance(options.get("headers"), list | tuple):
            options["headers"] = [markdown_escaped(label(name)) for name in options["headers"]]
        shown = [table.index] * bool(options.get("index", True)) + [c for _, c in table.items()]
        # tabulate would print the level 007 as 7.
        texts = [j for j, cells in enumerate(shown) if any(isinstance(c, str) for c in cells)]
        text = table.to_markdown(**{"disable_numparse": texts} | options)
        return deliver(
            MARKDOWN.captioned(text, {"caption": caption, "escape": escape}), buf, **file
        )

    def to_html(self, buf: Destination = None, **options: Any) -> str | None:
        """As pandas' method. No pair of dollar signs is taken for mathematics."""
        caption, encoding = options.pop("caption", None), options.pop("encoding", None) or "utf-8"
        table = pd.DataFrame(self)
        if pd.api.types.is_list_like(options.get("header")):  # which pandas would ignore
            columns = options.pop("columns", None)
            table = table if columns is None else table[list(columns)]
            table = table.set_axis(list(options.pop("header")), axis="columns")
        page = table.to_html(**options)
        if options.get("escape", True) and not options.get("render_links"):
            page = without_mathematics(page)
        return deliver(HTML.captioned(page, options | {"caption": caption}), buf, encoding=encoding)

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


def _significant_digits(frame: pd.DataFrame) -> dict[Any, Callable[[float], str]]:
    """R's format for each column of floats. pandas' six decimals would turn 3e-08 into zero."""

    def formatter(values: pd.DataFrame) -> Callable[[float], str]:
        numbers = values.to_numpy(float, na_value=float("nan")).ravel().tolist()
        cells = dict(zip(numbers, format_column(numbers), strict=True))
        return lambda x: cells.get(float(x), "NaN").strip()

    floats = frame.select_dtypes("floating")
    return {name: formatter(floats[[name]]) for name in floats}
