"""What the reference grid of marginal means would otherwise take from the rows."""

from contextlib import suppress

from linreg.design.design import Design
from linreg.design.remembered import Remembered
from linreg.design.typical import Typical
from linreg.errors import LinregError
from linreg.fitting.fitted import Fitted
from linreg.inference.means.grid import ReferenceGrid
from linreg.inference.means.weighting import Weighting
from linreg.storage.container import Document, items, pairs, record, records, require
from linreg.storage.discretion import discreet_typical
from linreg.storage.values import (
    array,
    count,
    flag,
    number,
    read_value,
    read_values,
    text,
    texts,
    write_value,
)


def write_grid(fit: Fitted) -> Document | None:
    with suppress(LinregError):  # what the fit cannot do with its rows, it need not do without
        if (typical := discreet_typical(fit.data)) is not None:
            weighting = Weighting(grid := ReferenceGrid.of(fit))
            cells = weighting.nested_cells.positions if weighting.uneven_nests else {}
            return {
                "typical": [_write_typical(name, column) for name, column in typical.items()],
                "mean_offset": fit.data.described_schema.mean_offset,
                "column_means": fit.data.described_schema.column_means,
                "nests": list(weighting.uneven_nests.items()),
                "nested_levels": [
                    [key, write_value(tuple(grid.predictors[key].values[i] for i in places))]
                    for key, places in cells.items()
                ],
            }
    return None


def read_grid(document: Document, design: Design) -> Remembered:
    if (grid := document.get("grid")) is None:
        return Remembered(document)
    levels = {text(name): read_values(each) for name, each in pairs(record(grid)["nested_levels"])}
    require(len(set(map(len, levels.values()))) <= 1, "its nested levels differ in number")
    return Remembered(
        document,
        typical={text(each["column"]): _read_typical(each) for each in records(grid["typical"])},
        mean_offset=None if grid["mean_offset"] is None else number(grid["mean_offset"]),
        column_means=array(grid, "column_means", len(design.assign)),
        nests={text(inner): list(texts(outers)) for inner, outers in pairs(grid["nests"])},
        nested_levels=levels,
    )


def _write_typical(name: str, column: Typical) -> Document:
    return {
        "column": name,
        "mean": write_value(column.mean),
        "range": write_value((column.least, column.most)),
        "values": write_value(column.values),
        "counts": column.counts,
        "is_factor": column.is_factor,
    }


def _read_typical(fields: Document) -> Typical:
    values, counts = read_values(fields["values"]), tuple(map(count, items(fields["counts"])))
    require(len(values) == len(counts), "a column's values and counts differ in number")
    least, most = read_values(*pairs([fields["range"]]))
    return Typical(
        read_value(fields["mean"]), least, most, values, counts, flag(fields["is_factor"])
    )
