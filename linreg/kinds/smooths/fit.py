"""What the fits of `gam` share, whether their smoothness is chosen or given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from linreg.arrays import Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.design.variables import Numeric
from linreg.errors import LinregError
from linreg.fitting.estimates import NullSpace
from linreg.fitting.fit import RowValues
from linreg.fitting.fitted import Fitted
from linreg.fitting.generalized.arguments import check_response, require_positive_somewhere
from linreg.fitting.generalized.families import Family
from linreg.fitting.generalized.working import final_values
from linreg.sources.columns import Matrix
from linreg.sources.memory import Memory
from linreg.sources.source import require_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveFit(Fitted):
    function = "gam"

    data: ModelData
    edf: float
    deviance: float
    null_deviance: float
    likelihood: float
    notes: tuple[str, ...] = ()

    @property
    def has_prediction_intervals(self) -> bool:  # type: ignore[override]
        return self.family.is_linear

    @property
    def dispersion(self) -> float:
        return self.estimates.scale**2

    @property
    def df_residual(self) -> float:
        return self.nobs - self.edf

    @property
    def loglik(self) -> float:
        return self.likelihood

    @property
    def n_parameters(self) -> float:
        return self.edf + self.family.n_parameters

    @property
    def figures(self) -> dict[str, float]:
        return {"edf": self.edf, "deviance": self.deviance, "df.residual": self.df_residual}

    def row_values(self) -> Callable[[ModelMatrix], RowValues]:
        coefficients = self.point_estimates.coefficients
        return partial(final_values, self.family, coefficients, coefficients)

    @classmethod
    def number_fields(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.type is float]

    def written(self) -> dict[str, Any]:
        return {name: float(getattr(self, name)) for name in self.number_fields()}


def read_in_memory(source: Specification | ModelData, family: Family) -> ModelData:
    if isinstance(source, Specification):
        require_rows(source.source)
        if not isinstance(source.source, Memory):
            raise LinregError(
                "gam needs all the rows at once, and these data come in chunks. Fit it to a "
                "sample that fits in memory, or use ns(x, df) in lm() or glm()."
            )
        source = replace(source, response_reader=family.response_reader)
    data, _ = read(source, partial(check_response, family))
    require_positive_somewhere(family, data)
    return data


def with_columns(
    data: ModelData, columns: Mapping[str, Matrix], learned: Mapping[tuple[str, int], Any]
) -> ModelData:
    """Some terms get other columns, and what they have learned to make those for new rows."""
    frame = data.in_memory("gam").frame
    variables, values = dict(data.design.variables), dict(frame.values)
    for label, matrix in columns.items():
        variables[label] = Numeric(label, matrix.suffixes)
        values[label] = matrix.values[:, 0] if len(matrix.suffixes) == 1 else matrix.values
    return replace(
        data,
        design=replace(data.design, variables=variables),
        learned={**data.learned, **learned},
        held=replace(frame, values=values),
    )


def widened(found: NullSpace | None, places: Integers, width: int) -> NullSpace | None:
    """The relations among the columns at `places`, as relations among all the columns."""
    if found is None:
        return None
    relations, inverse = (np.zeros((width, a.shape[1])) for a in (found.relations, found.inverse))
    relations[places], inverse[places] = found.relations, found.inverse
    return NullSpace(places[found.aliased], relations, found.slack, inverse)
