"""The values that a reference grid gives to one predictor: its levels, its mean, or the user's."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.design.typical import Typical
from linreg.errors import LinregError, listed
from linreg.expressions.scope import is_vector
from linreg.expressions.values import positions_in
from linreg.labels import level_label
from linreg.sources.columns import Column, Matrix
from linreg.sources.converting import from_vector


@dataclass(frozen=True, eq=False)
class GridPredictor:
    name: str
    typical: Typical
    chosen: tuple[Any, ...] = ()  # by `at`

    @property
    def values(self) -> tuple[Any, ...]:
        return self.chosen or self.typical.values or (self.typical.mean,)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def has_levels(self) -> bool:
        """Whether the fitted rows can be counted by these values."""
        return set(self.values) <= set(self.typical.values)

    @cached_property
    def column(self) -> Column:
        if isinstance(self.typical.mean, tuple):
            return Matrix.numbered(np.array(self.values))
        return from_vector(pd.Series(self.values), self.name)

    @cached_property
    def shown(self) -> pd.Index:
        """The values as the keys of a table. A factor's keep their order."""
        values = pd.Index(self.values, tupleize_cols=False)
        is_factor = self.typical.is_factor and values.dtype != bool
        return pd.CategoricalIndex(values, values) if is_factor else values

    @property
    def ends(self) -> Column:
        """The least and the greatest of its fitted values."""
        return replace(self, chosen=(self.typical.least, self.typical.most)).column

    def at(self, wanted: Any, only_levels: bool) -> "GridPredictor":
        wanted = list(wanted) if is_vector(wanted) else [wanted]
        if not wanted or not all(isinstance(value, Hashable) for value in wanted):
            raise LinregError(f"at must give {self.name} a value or a list of values.")
        wanted = list(dict.fromkeys(wanted))
        levels = self.typical.values
        if (places := positions_in(levels, wanted)).min() >= 0:
            return replace(self, chosen=tuple(levels[place] for place in places))
        if only_levels:
            raise LinregError(
                f"{self.name} has no level {wanted[places.argmin()]!r}. "
                f"Its levels are {listed(map(level_label, levels), 20)}."
            )
        return replace(self, chosen=tuple(map(self._like_mean, wanted)))

    def _like_mean(self, value: Any) -> Any:
        mean, converted = self.typical.mean, np.nan
        with suppress(TypeError, ValueError):
            if isinstance(mean, float):
                converted = float(value)
            elif not isinstance(value, Real):  # a bare number does not say its unit of time
                converted = pd.array([value], dtype=pd.Series([mean]).dtype)[0]
        if pd.isna(converted) or converted in (np.inf, -np.inf):
            raise LinregError(f"at must give {self.name} values like {mean}; got {value!r}.")
        return converted
