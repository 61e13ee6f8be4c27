"""What a regression on components adds to a file."""

import numpy as np

from linreg.design.model_data import ModelData
from linreg.kinds.components.fit import ComponentFit
from linreg.kinds.components.loadings import ColumnSpreads
from linreg.kinds.components.solve import Components
from linreg.storage.container import Document
from linreg.storage.values import array, count, flag


def written(fit: ComponentFit) -> Document:
    """With more columns than rows, their means and products would come close to being the rows."""
    solution, is_tall = fit.solution, fit.nobs >= fit.data.design.width
    return {
        "kind": fit.function,
        "scaled": fit.scaled,
        "rank": solution.rank,
        "coefficients": solution.coefficients,
        "projection": solution.projection,
        "x_explained": solution.x_explained,
        "y_explained": solution.y_explained,
        "rss": fit.rss,
        "columns": np.column_stack(fit.columns) if fit.columns and is_tall else None,
    }


def read(fields: Document, data: ModelData, **common: object) -> ComponentFit:
    n_columns = data.design.width - 2
    rank = count(fields["rank"], n_columns)
    ncomp = len(x_explained := array(fields, "x_explained", range(1, rank + 1)))
    solution = Components(
        coefficients=array(fields, "coefficients", n_columns + 1, ncomp + 1),
        projection=array(fields, "projection", n_columns, ncomp),
        x_explained=x_explained,
        y_explained=array(fields, "y_explained", ncomp),
        rank=rank,
    )
    rss, columns = array(fields, "rss", ncomp + 1), None
    if fields.get("columns") is not None:
        table = array(fields, "columns", n_columns, ncomp + 2)
        columns = ColumnSpreads(table[:, 0], table[:, 1], table[:, 2:])
    return ComponentFit(data, fields["kind"], flag(fields["scaled"]), solution, rss, columns)
