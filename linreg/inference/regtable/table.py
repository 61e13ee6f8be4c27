"""Put the header, the estimates, the foot and the notes together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.design.variables import Factor
from linreg.errors import LinregError
from linreg.fitting.fitted import Fitted
from linreg.habits import BriefErrors
from linreg.inference.lining_up import Line, estimates_side_by_side, lined_up
from linreg.inference.regtable.cells import ALIASED, Layout
from linreg.inference.regtable.columns import Columns, tall_body, wide_body, wide_header, widened
from linreg.inference.regtable.foot import foot_rows, users_rows
from linreg.inference.regtable.notes import cautions, of_ratios
from linreg.inference.regtable.rows import (
    Labels,
    chosen,
    differently_coded,
    indicators,
    left_out,
    texts,
)
from linreg.inference.tidy import ratio_rate
from linreg.labels import level_label
from linreg.report.markup import Authored, Destination, deliver
from linreg.report.paper import PaperTable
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
        return self._paper.text()

    def _repr_html_(self) -> str:
        return self._paper.html()

    def to_markdown(self, buf: Destination = None, *, caption: str | None = None) -> str | None:
        """As Markdown, returned or written to the path or file `buf`."""
        return deliver(self._titled(caption).markdown(), buf)

    def to_latex(
        self, buf: Destination = None, *, caption: str | None = None, label: str = ""
    ) -> str | None:
        """As a LaTeX table that needs the booktabs package, returned or written to `buf`."""
        return deliver(self._titled(caption).latex(label or self._paper.reference), buf)

    def to_html(self, buf: Destination = None, *, caption: str | None = None) -> str | None:
        """As HTML that can be pasted into Word, returned or written to `buf`."""
        return deliver(self._titled(caption).html(), buf)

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
    fits, named = columns.fits, columns.by_name
    lines, rates = lined_up(fits), _rates(columns, exponentiate)
    shown = chosen(lines, keep, drop)
    # The intercept is no ratio, and with a factor left out it is that of an unnamed level.
    if keep is None and ((layout.is_wide and all(rates)) or _is_absorbed(fits, lines, shown)):
        shown = [line for line in shown if line.term]
    labels = Labels(rename, lines, fits, layout.authored)
    responses = columns.shared([_response(fit, labels) for fit in fits])
    header = [["", *map(layout.authored, columns.names)]]
    header += [["", *responses]] * (len(set(responses)) > 1)
    controls = [
        [labels.of_term(line), *columns.shared(has)] for line, has in indicators(fits, lines, shown)
    ]
    controls += users_rows(rows, len(columns.names), layout)
    foot, covariance = foot_rows(columns, layout, gof)
    foot = [[labels.of_foot(name), *cells] for name, *cells in foot]
    by_label, cells = labels.rows(shown), list(map(layout.cells, fits, rates))
    if layout.is_wide:
        header, controls, foot = (list(map(widened, own)) for own in (header, controls, foot))
        header.append(wide_header(columns, rates, layout.level))
        body = list(wide_body(columns, by_label, cells, labels))
    else:
        body = list(tall_body(columns, by_label, cells, layout))

    remarks = [f"Response: {responses[0]}."] * bool(len(set(responses)) == 1 and responses[0])
    remarks += layout.legend(fits, covariance)
    if any(ALIASED in row[1:] for row in body):
        remarks.append("An aliased coefficient is that of a combination of earlier columns.")
    remarks += of_ratios(list(named), rates, layout)
    remarks += [*left_out(fits, lines, shown, labels), *differently_coded(fits, shown)]
    remarks += cautions(named, lines, shown)
    remarks += map(layout.authored, [] if notes is True else texts(notes))
    paper = PaperTable(
        [header, body, controls, foot],
        " ".join(map(layout.authored, texts(title))),
        [] if notes is False else remarks,
        label or "",
        has_markup=not layout.escape,
    )
    return RegressionTable(paper, **estimates_side_by_side(named, shown))


def _is_absorbed(fits: list[Fitted], lines: list[Line], shown: list[Line]) -> bool:
    """Whether fixed effects that are left out leave no intercept with a standard error."""
    intercepts = (line.positions.items() for line in shown if not line.term)
    errors = (fits[i].estimates.errors()[j] for places in intercepts for i, j in places)
    return any(indicators(fits, lines, shown)) and all(map(np.isnan, errors))


def _response(fit: Fitted, labels: Labels) -> str:
    """The signs mean nothing unless the reader knows which level is the event."""
    name, response = str(fit.spec.formula.response), fit.design.response
    if fit.class_link is None and isinstance(response, Factor) and response.levels != (False, True):
        return f"{labels.of(name)} = {level_label(response.levels[-1])}"
    return labels.of(name)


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
