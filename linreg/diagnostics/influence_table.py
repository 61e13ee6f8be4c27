"""R's `influence.measures`: the measures side by side, and the rows that pass a cutoff."""

from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.influence import influence_of
from linreg.fitting.fit import Fit
from linreg.labels import abbreviated
from linreg.report.grid import Grid
from linreg.report.table import Table

MEASURES = {"dffit": "dffits", "cov.r": "covratio", "cook.d": "cooks_distance", "hat": "hatvalues"}


class InfluenceTable(Table):
    """`inf` holds booleans, and prints as R's asterisks."""

    def _grid(self, cut: bool = False) -> Grid:
        grid = super()._grid(cut)
        marks = {"TRUE": "*", "FALSE": ""}
        columns = [[marks.get(cell.strip(), cell) for cell in cells] for cells in grid.columns]
        return replace(grid, columns=columns)


def influence_table(fit: Fit) -> Any:
    fit.require_residual_df("influence_measures()", 2)
    influence, names = influence_of(fit), fit.design.names[fit.solution.kept]
    short = abbreviated(["1_" if name == "(Intercept)" else name for name in names])
    moves = [f"dfb.{name}" for name in short]

    def measures(matrix: ModelMatrix) -> Floats:
        rows = influence(matrix)
        return np.column_stack([rows.dfbetas, *(getattr(rows, m) for m in MEASURES.values())])

    excluded = [*np.zeros(fit.rank), np.nan, 1.0, np.nan, 0.0]  # as R fills such rows
    table = fit.data.per_row(measures, [*moves, *MEASURES], fill=excluded, skip_unweighted=True)
    k, df = fit.rank, fit.df_residual
    table["inf"] = (
        (table[moves].abs() > 1).any(axis=1)
        | (table["dffit"].abs() > 3 * sqrt(k / df))
        | ((table["cov.r"] - 1).abs() > 3 * k / df)
        | (table["cook.d"] > special.fdtri(k, df, 0.5))
        | (table["hat"] > 3 * k / fit.nobs)
    )
    if not isinstance(table, pd.DataFrame):  # Dask's, which stays lazy
        return table
    heading = f"Influence measures of {fit.description}\n"
    return InfluenceTable.of(table, heading=heading, style="frame", digits=3)
