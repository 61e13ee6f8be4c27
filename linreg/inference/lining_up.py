"""Line up the coefficients of several fits, for `compare` and `regtable`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from linreg.design.design import Design
from linreg.fitting.fitted import Fitted
from linreg.report.table import Table

Parts = tuple[tuple[str, str], ...]  # each variable's label, and the suffix of one of its columns


@dataclass(frozen=True, eq=False)
class Line:
    """One coefficient, spelled as in the first fit that has it."""

    name: str
    parts: Parts
    positions: dict[int, int] = field(default_factory=dict)  # in each fit that has it

    @property
    def term(self) -> frozenset[str]:
        return frozenset(label for label, _ in self.parts)


def lined_up(fits: Iterable[Fitted]) -> list[Line]:
    """In order of appearance, with a term's lines together. `a:b` and `b:a` are one line."""
    lines: dict[tuple[str, ...], Line] = {}
    for number, fit in enumerate(fits):
        for position, (name, parts) in enumerate(
            zip(fit.design.names, _parts(fit.design), strict=True)
        ):
            pieces = [label + suffix for label, suffix in parts]
            key = tuple(sorted(pieces)) if name == ":".join(pieces) else (name,)
            lines.setdefault(key, Line(name, parts)).positions[number] = position
    terms = dict.fromkeys([frozenset(), *(line.term for line in lines.values())])
    order = {term: place for place, term in enumerate(terms)}
    return sorted(lines.values(), key=lambda line: order[line.term])


def estimates_side_by_side(fits: Mapping[str, Fitted], lines: Sequence[Line]) -> dict[str, Table]:
    """The `coefficients` and `standard_errors`, with a column for each fit."""
    values = np.full((2, len(lines), len(fits)), np.nan)
    for number, fit in enumerate(fits.values()):
        rows = [row for row, line in enumerate(lines) if number in line.positions]
        own = np.array([fit.coefficients, fit.estimates.errors()])
        values[:, rows, number] = own[:, [lines[row].positions[number] for row in rows]]
    names = [line.name for line in lines]
    tables = (Table.of(side, names, list(fits), style="sparse", digits=4) for side in values)
    return dict(zip(("coefficients", "standard_errors"), tables, strict=True))


def _parts(design: Design) -> Iterator[Parts]:
    """Of each coefficient. Within a term, the first variable varies fastest."""
    yield from [()] * design.intercept
    for term in design.terms:
        columns = [[(label, s) for s in design.suffixes(label, full)] for label, full in term]
        yield from (parts[::-1] for parts in product(*columns[::-1]))
