"""The body of the table: a column for each fit, or for each list of fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from linreg.errors import LinregError
from linreg.fitting.fitted import Fitted
from linreg.inference.lining_up import Line
from linreg.inference.regtable.cells import Cell, Layout
from linreg.inference.regtable.rows import Labels
from linreg.inference.tidy import ratio_name
from linreg.report.paper import Row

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
        for own in given.values():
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
    columns: Columns, rows: dict[str, Line], cells: list[list[Cell]], labels: Labels
) -> Iterator[Row]:
    """As in medical journals, a factor's rows follow one for its baseline."""
    opened = set()
    for label, line in rows.items():
        own = columns.cells(line, label, cells)
        if (key := (line.outcome, line.term)) not in opened:
            opened.add(key)
            if baseline := _baseline(columns.fits, line, labels):
                yield widened([baseline, *("reference" * (cell is not BLANK) for cell in own)])
        yield [label, *(text for cell in own for text in (cell.estimate, cell.p_value))]


def wide_header(columns: Columns, rates: list[float | None], level: float) -> Row:
    pairs = zip(columns.fits, rates, strict=True)
    names = columns.shared([ratio_name(fit) if rate else "Estimate" for fit, rate in pairs])
    return ["", *(text for name in names for text in (f"{name} ({100 * level:g}% CI)", "p"))]


def widened(row: Row) -> Row:
    """With nothing in the columns of p-values."""
    return [row[0], *(text for cell in row[1:] for text in (cell, ""))]


def _baseline(fits: list[Fitted], line: Line, labels: Labels) -> str:
    (variable, _), *others = line.parts or [("", "")]
    design = fits[next(iter(line.positions))].design
    if others or line.coding or variable not in design.factors or not design.intercept:
        return ""
    factor = design.factors[variable]
    if factor.contrast.scheme not in ("treatment", "SAS"):
        return ""
    level = factor.names(full=True)[factor.contrast.baseline(variable, factor.levels)]
    return line.qualified(labels.of_part(variable, level))
