"""How much each cell of the grid counts in an average, and which factors are nested in others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd

from linreg.design.typical import lumped
from linreg.errors import LinregError, listed
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.values import codes_among, positions_in
from linreg.inference.means.grid import GridCells, ReferenceGrid
from linreg.sources.columns import Coded
from linreg.sources.source import Chunk, require_rows

WEIGHTS = ("equal", "proportional", "outer", "cells", "flat")


@dataclass(frozen=True, eq=False)
class Weighting:
    grid: ReferenceGrid

    @cached_property
    def factors(self) -> list[str]:
        return [key for key in self.grid.used if self.grid.predictors[key].has_levels]

    @cached_property
    def observed(self) -> GridCells:
        """The combinations of levels in the fitted rows, weighted as those rows are."""
        fit, read = self.grid.fit, self.grid.fit.data.reader()
        predictors = {key: self.grid.predictors[key] for key in self.factors}
        levels = {label: factor.levels for label, factor in fit.design.factors.items()}
        scope, learned, lumps = fit.spec.scope, fit.data.learned, lumped(fit.spec)

        def count(chunk: Chunk) -> GridCells | None:
            frame = read(chunk).frame
            if not len(frame):
                return None
            value = Evaluator(chunk, scope, learned).value
            columns = {**chunk.columns, **{k: value(lumps[k]) for k in predictors if k in lumps}}
            places = {
                key: codes_among(
                    predictor.values,
                    frame.rows.of(columns[key])
                    if key in columns
                    else Coded(frame.values[key], levels[key], "factor"),
                )
                for key, predictor in predictors.items()
            }
            weights = np.ones(len(frame)) if frame.weights is None else frame.weights
            inside = np.all([weights > 0, *(each >= 0 for each in places.values())], axis=0)
            return GridCells(places, weights)[inside].margin(places)

        cells = fit.spec.source.reduce(fit.spec.columns, count)
        if cells is None or not len(cells.weights):
            raise LinregError(
                f"No fitted row has the levels of {listed(predictors)} that at= asks for, so they "
                "have no counts to be weighted by. Use weights='equal'."
            )
        return cells

    @cached_property
    def nests(self) -> dict[str, list[str]]:
        """The factors that each is nested in."""
        return self._nests_by_formula | self.uneven_nests

    @cached_property
    def _nests_by_formula(self) -> dict[str, list[str]]:
        """With outer / inner, the outer factor is in every term that the inner is in, and more."""
        terms, factors = map(self.grid.keys_of, self.grid.fit.design.plain_terms), {*self.factors}
        beside: dict[str, list[str]] = {}
        for keys in ([key for key in term if key in factors] for term in terms):
            beside |= {key: [k for k in beside.get(key, keys) if k in keys] for key in keys}
        nests = {inner: [k for k in beside[inner] if inner not in beside[k]] for inner in beside}
        return {inner: outers for inner, outers in nests.items() if outers}

    @cached_property
    def uneven_nests(self) -> dict[str, list[str]]:
        """Those in which not every combination need occur. Only a fit with aliasing has any."""
        fit = self.grid.fit
        if (known := fit.data.remembered) is not None and known.nests is not None:
            return self._recalled(known.nests)
        terms = [fit.design.plain_terms[i] for i in set(fit.assign[fit.aliased]) if i >= 0]
        aliased = {key for term in terms for key in self.grid.keys_of(term)}
        usual = {key: replace(each, chosen=()) for key, each in self.grid.predictors.items()}
        whole = Weighting(replace(self.grid, predictors=usual))
        nests: dict[str, list[str]] = {}
        for inner, outer in permutations(self.factors if aliased else (), 2):
            if aliased & {inner, outer} and whole._is_within(inner, outer):
                nests.setdefault(inner, []).append(outer)
        return nests

    @cached_property
    def nested_cells(self) -> GridCells:
        """The combinations that occur of the factors that nest or are nested."""
        members = {
            key: None for inner, outers in self.uneven_nests.items() for key in [inner, *outers]
        }
        known, predictors = self.grid.fit.data.remembered, self.grid.predictors
        if known is None or any(predictors[key].chosen for key in {*self.factors} - {*members}):
            cells = self.observed.margin(members)
            return cells[np.lexsort(list(cells.positions.values()))]  # in no order of the rows
        levels = known.nested_levels
        places = {key: positions_in(predictors[key].values, levels[key]) for key in members}
        inside = np.all([each >= 0 for each in places.values()], axis=0)
        return GridCells(places, np.ones(len(inside)))[inside]

    def _recalled(self, nests: dict[str, list[str]]) -> dict[str, list[str]]:
        """A file knows the nests under the names that the default grid gives the factors."""
        if not {key for inner in nests for key in [inner, *nests[inner]]} <= {*self.factors}:
            require_rows(self.grid.fit.spec.source)
        return nests

    def existing(self, keys: Sequence[str]) -> GridCells:
        """The combinations of `keys` that nesting allows, with the first varying fastest."""
        cells = self.grid.crossed([self.grid.even(key) for key in keys])
        for inner in self.uneven_nests.keys() & keys:
            sizes = self.grid.sizes([inner, *self.nests[inner]])
            cells = cells[np.isin(cells.numbered(sizes), self.nested_cells.numbered(sizes))]
        return cells

    def parts(self, keys: Sequence[str], weights: str) -> list[GridCells]:
        """Independent parts, whose product weights the grid. A key in a part is conditioned on."""
        averaged = [key for key in self.factors if key not in keys]
        parts = []
        if weights == "equal":
            parts = [self._nested()] if self.uneven_nests else []
        elif averaged and weights == "outer":
            parts = [self.observed.margin([key]) for key in averaged]
        elif averaged and weights == "proportional":
            outers = [outer for key in averaged for outer in self.nests.get(key, ())]
            parts = [self.observed.margin(dict.fromkeys(averaged + outers))]
        elif averaged:
            cells = self.observed
            parts = [cells if weights == "cells" else GridCells(cells.positions, cells.weights**0)]
        covered = {key for part in parts for key in part.positions}
        return parts + [self.grid.even(key) for key in self.grid.used if key not in covered]

    def _is_within(self, inner: str, outer: str) -> bool:
        """Each level of `inner` is in one level of `outer`, or the formula has outer / inner."""
        if outer in self._nests_by_formula.get(inner, ()):
            return True
        n_inner, n_outer = self.grid.sizes([inner, outer]).values()
        return (
            n_inner > n_outer > 1 and len(self.observed.margin([inner, outer]).weights) <= n_inner
        )

    def _nested(self) -> GridCells:
        """The levels that a factor has within a nest share that nest's weight equally."""
        cells = self.nested_cells
        table, weights = pd.DataFrame(cells.positions), np.ones(len(cells.weights))
        for inner, outers in self.uneven_nests.items():
            weights /= table.groupby(outers)[inner].transform("nunique").to_numpy()
        return GridCells(cells.positions, weights)
