"""Put the header, the estimates, the foot and the notes together."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.errors import LinregError
from linreg.fitting.fitted import Fitted
from linreg.habits import BriefErrors
from linreg.inference.lining_up import estimates_side_by_side, lined_up
from linreg.inference.regtable.as_html import as_html
from linreg.inference.regtable.as_latex import as_latex
from linreg.inference.regtable.as_text import as_markdown, as_text
from linreg.inference.regtable.cells import ALIASED, Layout
from linreg.inference.regtable.columns import Columns, heads, tall_body, wide_body, widened
from linreg.inference.regtable.foot import foot_rows, users_rows
from linreg.inference.regtable.labels import Labels
from linreg.inference.regtable.notes import (
    differently_coded,
    left_out,
    of_fits,
    refitted,
    with_users_notes,
)
from linreg.inference.regtable.paper import PaperTable
from linreg.inference.regtable.rows import chosen, controls, hidden_factors, of_interest, texts
from linreg.inference.tidy import ratio_rate
from linreg.report.markup import Authored, Destination, deliver
from linreg.report.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class RegressionTable(BriefErrors):
    """What `regtable` gives. `coefficients` and `standard_errors` are at full precision.

    >>> regtable(line=lm("medv ~ lstat", Boston)).coefficients
                 line
    (Intercept) 34.55
    lstat       -0.95
    """

    _paper: PaperTable
    coefficients: Table  # never exponentiated
    standard_errors: Table

    def __repr__(self) -> str:
        return as_text(self._paper)

    def _repr_html_(self) -> str:
        return as_html(self._paper)

    def to_markdown(self, buf: Destination = None, *, caption: str | None = None) -> str | None:
        """As Markdown, returned or written to the path or file `buf`."""
        return deliver(as_markdown(self._titled(caption)), buf)

    def to_latex(
        self,
        buf: Destination = None,
        *,
        caption: str | None = None,
        label: str = "",
        longtable: bool = False,
    ) -> str | None:
        """As a LaTeX table that needs the booktabs package, returned or written to `buf`.

        With `longtable`, and the package of that name, it runs over several pages.
        """
        paper = replace(self._titled(caption), label=_reference(label) or self._paper.label)
        return deliver(as_latex(paper, longtable), buf)

    def to_html(self, buf: Destination = None, *, caption: str | None = None) -> str | None:
        """As HTML that can be pasted into Word, returned or written to `buf`."""
        return deliver(as_html(self._titled(caption)), buf)

    def _titled(self, caption: str | None) -> PaperTable:
        return self._paper if caption is None else replace(self._paper, title=Authored(caption))


def regression_table(
    given: Mapping[str, list[Fitted]],
    layout: Layout,
    *,
    keep: Any,
    drop: Any,
    rename: Any,
    exponentiate: Any,
    gof: Any,
    rows: Any,
    title: Any,
    label: str | None,
    notes: Any,
) -> RegressionTable:
    columns = Columns.of(given)
    fits = columns.fits
    lines, rates = lined_up(fits), _rates(columns, exponentiate)
    shown = kept = chosen(lines, keep, drop)
    if keep is None:
        shown = of_interest(lines, kept, fits, layout.is_wide and all(rates))
    labels = Labels(rename, lines, fits, layout.authored)
    hidden = hidden_factors(fits, lines, shown)
    responses = columns.shared(list(map(labels.of_response, fits)))
    middle = [[name, *columns.shared(has)] for name, has in controls(hidden, fits, labels)]
    middle += users_rows(rows, len(columns.names), layout)
    foot, covariance = foot_rows(columns, layout, gof)
    of_criteria = list(refitted(fits, foot))
    foot = [[labels.of_foot(name), *cells] for name, *cells in foot]
    by_label, cells = labels.rows(shown), list(map(layout.cells, fits, rates))
    if layout.is_wide:
        middle, foot = ([widened(row, layout) for row in own] for own in (middle, foot))
        body = list(wide_body(columns, by_label, cells, labels, layout))
    else:
        body = list(tall_body(columns, by_label, cells, layout))

    remarks = [f"Response: {responses[0]}."] if len(set(responses)) == 1 and responses[0] else []
    remarks += layout.legend(fits, list(map(labels.of_foot, covariance)))
    if any(ALIASED in row[1:] for row in body):
        remarks.append("An aliased coefficient is that of a combination of earlier columns.")
    remarks += of_fits(columns, rates, shown, layout)
    remarks += of_criteria
    remarks += left_out(hidden, lines, shown, labels)
    remarks += differently_coded(fits, shown)
    if layout.cutoffs:
        remarks.append(layout.key_to_stars())
    paper = PaperTable(
        heads(columns, responses, rates, layout),
        [body, middle, foot],
        " ".join(map(layout.authored, texts(title))),
        with_users_notes(remarks, notes, layout),
        _reference(label),
    )
    return RegressionTable(paper, **estimates_side_by_side(columns.by_name, kept))


def _reference(label: Any) -> str:
    if label is not None and (not isinstance(label, str) or re.search(r"[\\{}%#~\n]", label)):
        raise LinregError(f"label must be a key for LaTeX, such as 'tab:main'; got {label!r}.")
    return label or ""


def _rates(columns: Columns, exponentiate: Any) -> list[float | None]:
    """Beside odds ratios or rate ratios, the slopes of a linear model stay as they are."""
    fits, count = columns.fits, len(columns.names)
    if exponentiate is None or isinstance(exponentiate, bool | np.bool_):
        rates = [ratio_rate(fit) if exponentiate else None for fit in fits]
        return [1.0] * len(fits) if exponentiate and not any(rates) else rates
    if np.shape(exponentiate) != (count,):
        raise LinregError(
            f"exponentiate must be True, False, or one of those for each of the {count} fits."
        )
    pairs = zip(fits, np.repeat(exponentiate, list(map(len, columns.members))), strict=True)
    return [(ratio_rate(fit) or 1.0) if wanted else None for fit, wanted in pairs]
