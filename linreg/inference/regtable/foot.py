"""The rows under the estimates: each kind's own, the measures of fit, and the user's."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from numbers import Real
from typing import Any

import numpy as np

from linreg.errors import LinregError, one_of
from linreg.fitting.fitted import Fitted
from linreg.inference.regtable.cells import FIGURES, Layout
from linreg.inference.regtable.columns import Columns, family_of
from linreg.inference.regtable.paper import Centred, Row
from linreg.inference.regtable.rows import absorbed_by, texts

_SPELLINGS = {"nobs": "n", "r_squared": "r2", "adj_r_squared": "adj_r2", "vcov": "covariance"}
_USUAL = ["n", "r2", "deviance", "aic", "covariance"]


def foot_rows(columns: Columns, layout: Layout, gof: Any) -> tuple[list[Row], list[str]]:
    """Also what all the covariances share, which is said once, in a note."""
    fits, is_usual = columns.fits, gof is None or gof is True
    spelt = (name.lower().replace(".", "_") for name in ([] if is_usual else texts(gof)))
    wanted = [one_of("Each name in gof", _SPELLINGS.get(name, name), FIGURES) for name in spelt]
    if is_usual:
        wanted = ["n", "covariance"] if layout.is_wide else _USUAL
    figures = [layout.figures(fit, fits) for fit in fits]
    clauses = [own.pop("covariance").split(", ") for own in figures]
    # Covariances of different kinds share nothing, and a row that was asked for has it all.
    is_noted = len({own[0] for own in clauses}) == 1 and (is_usual or "covariance" not in wanted)
    shared = [c for c in clauses[0] if is_noted and all(c in own for own in clauses)]
    for fit, own in zip(fits, figures, strict=True):
        if is_usual and "r.squared" in fit.figures:  # R-squared makes the deviance redundant
            own.pop("deviance", None)
    rows = list(_own_rows(fits, layout)) if wanted else []
    for name in wanted:
        if name == "covariance":
            rows += _stacked(FIGURES[name], [[c for c in o if c not in shared] for o in clauses])
        else:
            rows.append([FIGURES[name], *(own.get(name, "") for own in figures)])
    by_column = ([label, *_by_column(columns, label, cells)] for label, *cells in rows)
    return [row for row in by_column if any(row[1:])], [c for c in shared if c != "classical"]


def users_rows(rows: Any, count: int, layout: Layout) -> Iterator[Row]:
    if not isinstance(rows, Mapping | None):
        raise LinregError("rows must be a dict of lists, such as {'Controls': ['No', 'Yes']}.")
    for label, values in (rows or {}).items():
        if np.shape(np.array(values, object)) != (count,):
            raise LinregError(f"The row {label!r} needs a list of {count}, one for each column.")
        yield [layout.authored(label), *(_users_cell(value, layout) for value in values)]


def _users_cell(value: Any, layout: Layout) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or value != value:
        return ""
    return layout.figure(value) if isinstance(value, Real) else layout.authored(value)  # type: ignore[arg-type]


def _own_rows(fits: list[Fitted], layout: Layout) -> Iterator[Row]:
    if len({tuple(family) for family in map(family_of, fits)}) > 1:
        yield from _stacked("Family, link", list(map(family_of, fits)))
    absorbed = {name for fit in fits for name in absorbed_by(fit).values()}  # among the controls
    feet = [{k: v for k, v in (_theta(f) | f.foot).items() if k not in absorbed} for f in fits]
    for name in _merged(feet):
        absent = False if any(isinstance(foot.get(name), bool) for foot in feet) else ""
        cells = [foot.get(name, absent) for foot in feet]
        if "R²" in name:  # a share needs no more decimals for being small
            cells = [cell if cell == "" else Centred(f"{cell:.{layout.digits}f}") for cell in cells]
        yield [name, *map(layout.figure, cells)]


def _by_column(columns: Columns, label: str, cells: list[str]) -> list[str]:
    """Fits that share a column may differ in their rows, and then show the range of n."""
    if label != FIGURES["n"]:
        return columns.shared(cells)
    sizes = (sorted({int(cells[place]) for place in places}) for places in columns.members)
    return [Centred(own[0]) if len(own) == 1 else f"{own[0]}\N{EN DASH}{own[-1]}" for own in sizes]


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


def _theta(fit: Fitted) -> dict[str, float | bool | str]:
    return {"Theta": float(theta)} if (theta := fit.family.parameters.get("theta")) else {}


def _stacked(label: str, clauses: list[list[str]]) -> list[Row]:
    """Each clause gets a row, so that a long description does not widen its column."""
    return [list(row) for row in zip_longest([label], *clauses, fillvalue="")]
