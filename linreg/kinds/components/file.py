"""What a regression on components adds to a file."""

from linreg.design.model_data import ModelData
from linreg.kinds.components.fit import ComponentFit
from linreg.kinds.components.solve import Components
from linreg.storage.container import Document
from linreg.storage.values import array, count, flag


def written(fit: ComponentFit) -> Document:
    solution = fit.solution
    return {
        "kind": fit.function,
        "scaled": fit.scaled,
        "rank": solution.rank,
        "coefficients": solution.coefficients,
        "projection": solution.projection,
        "x_explained": solution.x_explained,
        "y_explained": solution.y_explained,
        "rss": fit.rss,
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
    rss = array(fields, "rss", ncomp + 1)
    return ComponentFit(data, fields["kind"], flag(fields["scaled"]), solution, rss)
