"""Line up the coefficients of several fits, for `compare` and `regtable`."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product

import numpy as np

from linreg.design.design import Design
from linreg.fitting.fitted import Fitted
from linreg.report.table import Table

Parts = tuple[tuple[str, str], ...]  # each variable's label, and the suffix of one of its columns
Coding = tuple[str, Hashable]  # a factor's contrasts: as a table names them, and a key to compare


@dataclass(frozen=True, eq=False)
class Line:
    """One coefficient, spelled as in the first fit that has it."""

    name: str
    parts: Parts
    outcome: str = ""  # the class or the like, in a fit with coefficients for each of several
    coding: str = ""  # only if a coefficient of the same name means something else in another fit
    positions: dict[int, int] = field(default_factory=dict)  # in each fit that has it

    @property
    def term(self) -> frozenset[str]:
        return frozenset(label for label, _ in self.parts)

    def qualified(self, label: str) -> str:
        label = f"{self.outcome}: {label}" if self.outcome else label
        return f"{label} [{self.coding}]" if self.coding else label


def lined_up(fits: Iterable[Fitted]) -> list[Line]:
    """In order of appearance, with a term's lines together. `a:b` and `b:a` are one line."""
    by_spelling: dict[Hashable, dict[Hashable, Line]] = {}
    for number, fit in enumerate(fits):
        for position, (line, meaning) in enumerate(islice(_lines(fit), fit.n_tabulated)):
            pieces = [label + suffix for label, suffix in line.parts]
            spelling = tuple(sorted(pieces)) if line.name == ":".join(pieces) else line.name
            namesakes = by_spelling.setdefault((line.outcome, spelling), {})
            namesakes.setdefault(meaning, line).positions[number] = position
    lines = [line for own in by_spelling.values() for line in _told_apart(list(own.values()))]
    outcomes = _ranks(line.outcome for line in lines)
    terms = _ranks([frozenset(), *(line.term for line in lines)])
    return sorted(lines, key=lambda line: (outcomes[line.outcome], terms[line.term]))


def estimates_side_by_side(fits: Mapping[str, Fitted], lines: Sequence[Line]) -> dict[str, Table]:
    """The `coefficients` and `standard_errors`, with a column for each fit."""
    values = np.full((2, len(lines), len(fits)), np.nan)
    for number, fit in enumerate(fits.values()):
        rows = [row for row, line in enumerate(lines) if number in line.positions]
        own = np.array([fit.coefficients, fit.estimates.errors()])
        values[:, rows, number] = own[:, [lines[row].positions[number] for row in rows]]
    names = [line.qualified(line.name) for line in lines]
    tables = (Table.of(side, names, list(fits), style="sparse", digits=4) for side in values)
    return dict(zip(("coefficients", "standard_errors"), tables, strict=True))


def _lines(fit: Fitted) -> Iterator[tuple[Line, frozenset[Coding]]]:
    columns = dict(zip(fit.design.names, _columns(fit.design), strict=True))
    keys = dict(fit.table_keys)
    for name, *outcome in zip(keys.pop("term"), *keys.values(), strict=True):
        parts, codings = columns.get(name, (((name, ""),), ()))  # such as a threshold
        described = ", ".join(text for text, _ in codings)
        yield Line(name, parts, ", ".join(map(str, outcome)), described), frozenset(codings)


def _told_apart(namesakes: list[Line]) -> Iterator[Line]:
    """Coefficients of one name under different contrasts are labelled with those."""
    seen = Counter[str]()
    for line in namesakes:
        seen[line.coding] += 1
        text = line.coding if seen[line.coding] == 1 else f"{line.coding} ({seen[line.coding]})"
        yield replace(line, coding=text if len(namesakes) > 1 else "")


def _ranks(values: Iterable[Hashable]) -> dict[Hashable, int]:
    return {value: place for place, value in enumerate(dict.fromkeys(values))}


def _columns(design: Design) -> Iterator[tuple[Parts, tuple[Coding, ...]]]:
    """The parts and codings of each column. Within a term, the first variable varies fastest."""
    yield from [((), ())] * design.intercept
    for term in design.terms:
        codings = tuple(coding(design, *part) for part in term if part[0] in design.factors)
        columns = [[(label, s) for s in design.suffixes(label, full)] for label, full in term]
        yield from ((parts[::-1], codings) for parts in product(*columns[::-1]))


def coding(design: Design, label: str, full: bool) -> Coding:
    """A treatment contrast depends on the baseline alone, and any other on all the levels."""
    factor = design.factors[label]
    contrast, levels = factor.contrast, factor.names(full=True)
    if full:
        return "no baseline", label
    if contrast.scheme in ("treatment", "SAS"):
        baseline = levels[contrast.baseline(label, factor.levels)]
        return f"vs {baseline}", (label, contrast.numbered and levels)
    return f"{contrast.scheme} contrast", (label, levels, contrast.rows)
