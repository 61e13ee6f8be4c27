"""What the user asked to plot, and the rows and columns of the fit that the plots share."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.typical import Typical, lumped
from linreg.diagnostics.influence import Influence, influence_of
from linreg.errors import LinregError, listed, suggestion
from linreg.expressions.functions.factors import OTHER
from linreg.expressions.values import codes_among
from linreg.sources.columns import Coded, Matrix, Times
from linreg.sources.converting import as_pandas, from_vector


@dataclass(frozen=True, eq=False)
class PlotRequest:
    """The arguments of one call of `plot`."""

    fit: Any  # the record of any kind of model
    terms: list[str]  # those that the user named
    by: list[str]
    level: float
    exponentiate: bool = False
    interval: str = "prediction"  # the widest band around a fitted curve

    @cached_property
    def matrix(self) -> ModelMatrix:
        """Of the rows that have weight."""
        return self.fit.data.in_memory("This plot").counted()

    @cached_property
    def rows(self) -> Influence:
        """Their residuals and influence, in an lm or a glm."""
        return influence_of(self.fit)(self.matrix)

    def labelled(self, values: Floats, name: str | None = None) -> pd.Series:
        return pd.Series(values, self.matrix.frame.rows.index, name=name, copy=False)

    @cached_property
    def columns_in(self) -> dict[str, list[str]]:
        """For each variable of the formula, the columns of the data in it."""
        scope, nodes = self.fit.spec.scope, self.fit.spec.formula.predictors
        return {label: scope.columns_of((node,)) for label, node in nodes.items()}

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns_in.values() for name in names))

    @property
    def typical(self) -> dict[str, Typical]:
        """Of each column of the data that a prediction needs."""
        return self.fit.data.description.typical

    def column(self, name: str) -> pd.Series:
        """A column of the data on the plotted rows, with its own type."""
        frame = self.fit.data.in_memory("This plot").frame
        column = frame.rows.of(self.fit.spec.source.first([name], lambda c: c.columns[name]))
        column = column if frame.weights is None else column[frame.weights > 0]
        if isinstance(column, Matrix):
            raise LinregError(f"{name} has several columns. Use plot('added-variable').")
        if isinstance(column, Times):
            return pd.Series(as_pandas(column), name=name)
        if isinstance(column, Coded) and column.kind == "integer":
            return pd.Series(pd.array(as_pandas(column)), name=name)
        if isinstance(column, Coded):
            levels = pd.Categorical.from_codes(
                column.codes, column.levels, column.kind == "ordered"
            )
            is_truth = column.kind == "logical"
            return pd.Series(levels, name=name).astype("boolean" if is_truth else levels.dtype)
        return pd.Series(column, name=name)

    def column_as_modelled(self, name: str) -> pd.Series:
        """A column of numbers becomes levels if the model treats it so, as in factor(x)."""
        column = self.column(name)
        if name in lumped(self.fit.spec) and OTHER in self.typical[name].values:
            levels = self.typical[name].values
            places = codes_among(levels, from_vector(column, name))
            return pd.Series(pd.Categorical.from_codes(places, levels), name=name).fillna(OTHER)
        in_a_factor = any(name in self.columns_in.get(f, ()) for f in self.fit.design.factors)
        if in_a_factor and self.typical[name].is_factor:
            return column.astype("category").cat.set_categories(self.typical[name].values)
        return column

    def chosen(self, what: str, known: Collection[str], usual: list[str]) -> list[str]:
        """The terms that the user named, with or without backticks, or else the usual ones."""
        if not (self.terms or usual):
            raise LinregError(f"This plot needs a {what}, and the model has none.")
        return [named(term, what, known) for term in self.terms] or usual


def named(term: str, what: str, known: Collection[str]) -> str:
    spellings = {name.replace("`", ""): name for name in known}
    if (plain := str(term).replace("`", "")) not in spellings:
        hint = suggestion(plain, spellings) or f" There are: {listed(known) or 'none'}."
        raise LinregError(f"{term!r} is not a {what}.{hint}")
    return spellings[plain]
