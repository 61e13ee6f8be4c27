"""Put the header, the estimates, the foot and the notes together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from linreg.design.units import unit_notes
from linreg.design.variables import Factor
from linreg.errors import LinregError, listed, one_of
from linreg.fitting.fitted import Fitted
from linreg.inference.coefficients import covariance_note
from linreg.inference.lining_up import estimates_side_by_side, lined_up
from linreg.inference.regtable.cells import ALIASED, FIGURES, Layout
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
from linreg.report.paper import PaperTable, Row
from linreg.report.table import Table

_SPELLINGS = {"nobs": "n", "r_squared": "r2", "adj_r_squared": "adj_r2", "vcov": "covariance"}


@dataclass(frozen=True, eq=False, repr=False)
class RegressionTable:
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
        return deliver(self._titled(caption).latex(label), buf)

    def to_html(self, buf: Destination = None, *, caption: str | None = None) -> str | None:
        """As HTML that can be pasted into Word, returned or written to `buf`."""
        return deliver(self._titled(caption).html(), buf)

    def _titled(self, caption: str | None) -> PaperTable:
        return self._paper if caption is None else replace(self._paper, title=Authored(caption))


def regression_table(
    named: Mapping[str, Fitted],
    layout: Layout,
    keep: Any,
    drop: Any,
    rename: Any,
    exponentiate: Any,
    gof: Any,
    title: Any,
    notes: Any,
) -> RegressionTable:
    fits = list(named.values())
    lines = lined_up(fits)
    shown = chosen(lines, keep, drop)
    labels = Labels(rename, lines, [str(fit.spec.formula.response) for fit in fits])
    rates = _rates(fits, exponentiate)
    as_ratios = [rate is not None for rate in rates]
    responses = [_response(fit, labels) for fit in fits]
    header = [["", *named]] + [["", *responses]] * (len(set(responses)) > 1)
    body = _body(labels.rows(shown), list(map(layout.cells, fits, rates)), layout)
    controls = [[labels.of_term(line), *has] for line, has in indicators(fits, lines, shown)]
    remarks = [f"Response: {responses[0]}."] * (len(header) == 1)
    remarks += layout.legend(fits)
    if any(ALIASED in row[1:] for row in body):
        remarks.append("An aliased coefficient is that of a combination of earlier columns.")
    if any(as_ratios):
        where = "" if all(as_ratios) else f" in {listed(np.compress(as_ratios, list(named)), 99)}"
        how = ", with standard errors by the delta method" * (layout.statistic == "se")
        remarks.append(f"Estimates are exponentiated{where}{how}.")
    bases = {name: rate for name, rate in zip(named, rates, strict=True) if rate not in (None, 1)}
    remarks += (f"{name}: the base is {np.exp(rate):.4g}." for name, rate in bases.items() if rate)
    remarks += left_out(fits, lines, shown, labels)
    remarks += [*differently_coded(fits, shown), *_cautions(named), *texts(notes)]
    sections = [header, body, controls, _foot(fits, layout, gof)]
    paper = PaperTable(sections, " ".join(texts(title)), remarks)
    return RegressionTable(paper, **estimates_side_by_side(named, shown))


def _body(
    rows: dict[str, dict[int, int]], cells: list[list[tuple[str, str]]], layout: Layout
) -> list[Row]:
    body = []
    for label, positions in rows.items():
        pairs = [own[positions[i]] if i in positions else ("", "") for i, own in enumerate(cells)]
        estimates, beneath = zip(*pairs, strict=True)
        body += [[label, *estimates]] + [["", *beneath]] * (layout.statistic is not None)
    return body


def _foot(fits: list[Fitted], layout: Layout, gof: Any) -> list[Row]:
    figures = list(map(layout.figures, fits))
    if gof is None or gof is True:
        wanted = ["n", "r2", "deviance", "aic", "covariance"]
        for fit, own in zip(fits, figures, strict=True):
            if "r.squared" in fit.figures:  # R-squared makes the deviance redundant
                own.pop("deviance", None)
    else:
        spelt = (name.lower().replace(".", "_") for name in texts(gof))
        wanted = [one_of("Each name in gof", _SPELLINGS.get(name, name), FIGURES) for name in spelt]
    rows = []
    families = list(map(_family, fits))
    if len(set(families)) > 1 and wanted:
        rows += _stacked("Family, link", families)
    feet = [_theta(fit) | fit.foot for fit in fits] if wanted else []
    for name in _merged(feet):
        absent = False if any(isinstance(foot.get(name), bool) for foot in feet) else ""
        rows.append([name, *(layout.figure(foot.get(name, absent)) for foot in feet)])
    for name in wanted:
        if any(cells := [own.get(name, "") for own in figures]):
            rows += (
                _stacked(FIGURES[name], cells)
                if name == "covariance"
                else [[FIGURES[name], *cells]]
            )
    return rows


def _merged(feet: list[dict[str, Any]]) -> list[str]:
    """A new row goes before the next that its own fit shares with earlier fits, or else last."""
    names: list[str] = []
    for foot in feet:
        place = len(names)
        for name in reversed(list(foot)):
            if name not in names:
                names.insert(place, name)
            place = names.index(name)
    return names


def _family(fit: Fitted) -> str:
    link = fit.class_link
    return f"{fit.family.name}, {fit.family.link.name}" if link is None else link.name


def _theta(fit: Fitted) -> dict[str, float | bool | str]:
    return {"Theta": float(theta)} if (theta := fit.family.parameters.get("theta")) else {}


def _stacked(label: str, descriptions: list[str]) -> list[Row]:
    """Each clause gets a row, so that a long description does not widen its column."""
    clauses = (description.split(", ") for description in descriptions)
    return [list(row) for row in zip_longest([label], *clauses, fillvalue="")]


def _response(fit: Fitted, labels: Labels) -> str:
    """The signs mean nothing unless the reader knows which level is the event."""
    name, response = str(fit.spec.formula.response), fit.design.response
    if fit.class_link is None and isinstance(response, Factor) and response.levels != (False, True):
        return f"{labels.of(name)} = {level_label(response.levels[-1])}"
    return labels.of(name)


def _rates(fits: list[Fitted], exponentiate: Any) -> list[float | None]:
    """Beside odds ratios or rate ratios, the slopes of a linear model stay as they are."""
    if exponentiate is None or isinstance(exponentiate, bool | np.bool_):
        rates = [ratio_rate(fit) if exponentiate else None for fit in fits]
        return [1.0] * len(fits) if exponentiate and not any(rates) else rates
    if np.shape(exponentiate) != (len(fits),):
        raise LinregError(
            f"exponentiate must be True, False, or one of those for each of the {len(fits)} fits."
        )
    pairs = zip(fits, exponentiate, strict=True)
    return [(ratio_rate(fit) or 1.0) if wanted else None for fit, wanted in pairs]


def _cautions(fits: Mapping[str, Fitted]) -> Iterator[str]:
    """What each fit's own summary would warn of."""
    for name, fit in fits.items():
        caveat = covariance_note(fit) if fit.sandwich and fit.sandwich.caveat else ""
        notes = [caveat, *fit.notes, *unit_notes(fit.spec, fit.data.learned)]
        yield from (f"{name}: {' '.join(note.split())}" for note in notes if note)
