"""The body of the table: a column for each fit, or for each list of fits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from linreg.errors import LinregError
from linreg.fitting.fitted import Fitted
from linreg.inference.lining_up import Line
from linreg.inference.regtable.cells import Cell, Layout, letters
from linreg.inference.regtable.labels import Labels
from linreg.inference.regtable.paper import Head, Row
from linreg.inference.tidy import ratio_name

BLANK = Cell("", "", "")


@dataclass(frozen=True, eq=False)
class Columns:
    """Several fits in one column, such as the crude odds ratios, each give their own rows."""

    names: list[str]
    members: list[range]  # the places of each column's fits
    fits: list[Fitted]

    @classmethod
    def of(cls, given: Mapping[str, list[Fitted]]) -> "Columns":
        fits: list[Fitted] = []
        members = []
        for name, own in given.items():
            if len({(str(fit.spec.formula.response), *family_of(fit)) for fit in own}) > 1:
                raise LinregError(
                    f"The fits in the column {name} differ in their response or family. Give each "
                    "its own column."
                )
            members.append(range(len(fits), len(fits) + len(own)))
            fits += own
        return cls(list(given), members, fits)

    @property
    def by_name(self) -> dict[str, Fitted]:
        """Those that share a column are numbered."""
        return {
            name if len(places) == 1 else f"{name} {number}": self.fits[place]
            for name, places in zip(self.names, self.members, strict=True)
            for number, place in enumerate(places, 1)
        }

    def shared(self, by_fit: list[str]) -> list[str]:
        """For each column, what all of its fits have."""
        found = ({by_fit[place] for place in places} for places in self.members)
        return [own.pop() if len(own) == 1 else "" for own in found]

    def naming(self, places: Iterable[int]) -> str:
        """What goes before a note on some of the fits: their columns, unless it is all of them."""
        own = set(places)
        names = [n for n, members in zip(self.names, self.members, strict=True) if own & {*members}]
        return "" if len(own) == len(self.fits) else f"{', '.join(names)}: "

    def cells(self, line: Line, label: str, by_fit: list[list[Cell]]) -> list[Cell]:
        """A row of the body. A list of fits has no one intercept."""
        found = []
        for name, places in zip(self.names, self.members, strict=True):
            own = [by_fit[i][line.positions[i]] for i in places if i in line.positions]
            if len(own) > 1 and any(line.term & {*self.fits[i].design.variables} for i in places):
                raise LinregError(
                    f"Several fits in the column {name} have {label}. Give each its own column, "
                    "or leave the term out with drop=."
                )
            found.append(own[0] if len(own) == 1 else BLANK)
        return found


def tall_body(
    columns: Columns, rows: dict[str, Line], cells: list[list[Cell]], layout: Layout
) -> Iterator[Row]:
    for label, line in rows.items():
        own = columns.cells(line, label, cells)
        yield [label, *(cell.estimate for cell in own)]
        if layout.statistic is not None:
            yield ["", *(cell.beneath for cell in own)]


def wide_body(
    columns: Columns, rows: dict[str, Line], cells: list[list[Cell]], labels: Labels, layout: Layout
) -> Iterator[Row]:
    """As in medical journals, a factor's rows follow one for its baseline."""
    opened = set()
    for label, line in rows.items():
        own = columns.cells(line, label, cells)
        if (key := (line.outcome, line.term)) not in opened:
            opened.add(key)
            if baseline := _baseline(columns.fits, line, labels):
                marks = ("" if cell is BLANK else "reference" for cell in own)
                yield widened([baseline, *marks], layout)
        yield [label, *(text for cell in own for text in _across(cell, layout))]


def heads(
    columns: Columns, responses: list[str], rates: list[float | None], layout: Layout
) -> list[Head]:
    """A response stands once over the neighbours that share it."""
    span = len(_across(BLANK, layout)) if layout.is_wide else 1
    over = [(name, span * len(list(own))) for name, own in groupby(responses)]
    # The name of a Python variable is no markup, though it may have an underscore.
    names = [(n if n.isidentifier() else layout.authored(n), span) for n in columns.names]
    found = [over, names] if len(over) > 1 else [names]
    if not layout.is_wide:
        return found
    last = []
    for first, *_ in columns.members:
        fit = columns.fits[first]
        estimate = f"{ratio_name(fit) if rates[first] else 'Estimate'} ({100 * layout.level:g}% CI)"
        titles = Cell(estimate, "SE" if layout.beside == "se" else letters([fit]), "p")
        last += [(title, 1) for title in _across(titles, layout)]
    return [*found, last] if len(names) > 1 else [last]


def widened(row: Row, layout: Layout) -> Row:
    """With nothing in the columns of statistics."""
    return [row[0], *(text for cell in row[1:] for text in _across(Cell(cell, "", ""), layout))]


def family_of(fit: Fitted) -> list[str]:
    if fit.class_link is not None:
        return fit.class_link.name.split(", ")
    return [fit.function] if fit.ratio_name else [fit.family.name, fit.family.link.name]


def _across(cell: Cell, layout: Layout) -> list[str]:
    return list(cell) if layout.beside else [cell.estimate, cell.p_value]


def _baseline(fits: list[Fitted], line: Line, labels: Labels) -> str:
    (variable, _), *others = line.parts or [("", "")]
    design = fits[next(iter(line.positions))].design
    if others or line.coding or variable not in design.factors or not design.intercept:
        return ""
    factor = design.factors[variable]
    if factor.contrast.scheme not in ("treatment", "SAS"):
        return ""
    level = factor.names(full=True)[factor.contrast.baseline(variable, factor.levels)]
    return labels.qualified(line, labels.of_part(variable, level))
