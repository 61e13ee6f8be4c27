"""The few figures that a regression's verbs would otherwise take from its rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.remembered import Remembered
from linreg.design.typical import Typical
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.inference.anova.types_2_and_3 import type_3_rises
from linreg.inference.means.grid import Grid
from linreg.inference.means.weighting import Weighting
from linreg.inference.summary import disclosed_residuals
from linreg.report.layouts import MOST_DF_TO_LIST_RESIDUALS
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


def write_remembered(fit: Fit) -> Document:
    grid = type_3 = residuals = None
    with suppress(LinregError):  # what the fit cannot do with its rows, it need not do without
        grid = _write_grid(fit)
    if fit.has_normal_errors:
        residuals = write_residuals(fit)
        if fit.design.factors:
            with suppress(LinregError):
                type_3 = np.array(type_3_rises(fit, by_wald=fit.sandwich is not None))
    return {"residuals": residuals, "type_3": type_3, "grid": grid}


def read_remembered(fields: Document, fit: Fit) -> Remembered:
    known = Remembered(fields)
    if (residuals := fields["residuals"]) is not None:
        values = _read_residuals(record(residuals), fit)
        known = replace(known, residuals=values, weights_vary=flag(residuals["weighted"]))
    if fields["type_3"] is not None:
        n_tests = len(fit.design.terms) + fit.design.intercept
        known = replace(known, type_3=array(fields, "type_3", 2, n_tests))
    if (grid := fields["grid"]) is None:
        return known
    levels = {
        text(name): read_values(values) for name, values in pairs(record(grid)["nested_levels"])
    }
    require(len(set(map(len, levels.values()))) <= 1, "its nested levels differ in number")
    return replace(
        known,
        typical={
            text(column["column"]): _read_typical(column) for column in records(grid["typical"])
        },
        mean_offset=None if grid["mean_offset"] is None else number(grid["mean_offset"]),
        column_means=array(grid, "column_means", len(fit.coefficients)),
        nests={text(inner): list(texts(outers)) for inner, outers in pairs(grid["nests"])},
        nested_levels=levels,
    )


def write_residuals(fit: Fit) -> Document | None:
    residuals, weighted = disclosed_residuals(fit)
    if residuals is None:
        return None
    quartiles = {"quartiles": residuals.to_numpy()} if fit.df_residual else {}
    return {"weighted": weighted, **quartiles}


def _read_residuals(fields: Document, fit: Fit) -> pd.Series:
    n_rows = fit.data.tally.complete
    if fit.df_residual > MOST_DF_TO_LIST_RESIDUALS:
        return pd.Series(array(fields, "quartiles", 5))  # whose quartiles are themselves
    if not fit.df_residual:
        zeros: Floats = np.broadcast_to(0.0, n_rows)
        return pd.Series(zeros, copy=False)
    labels = list(texts(fields["labels"]))  # only 0.2.0 wrote these
    require(len(labels) == n_rows, "its residuals and their labels differ in number")
    return pd.Series(array(fields, "values", n_rows), labels)


def _write_grid(fit: Fit) -> Document | None:
    if (typical := discreet_typical(fit.data)) is None:
        return None
    weighting = Weighting(grid := Grid.of(fit))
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
