"""The best subsets of a linear model's columns or terms, searched on its triangle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.design import Design
from linreg.design.model_data import ModelData
from linreg.design.reading import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, suggestion, whole_number
from linreg.fitting.fit import solved
from linreg.fitting.linear import triangle_of_target
from linreg.inference.marginal import containing
from linreg.solve.least_squares import Solution, column_noise
from linreg.solve.subsets import search


@dataclass(frozen=True)
class Rules:
    method: str = "exhaustive"
    nvmax: int | None = None
    nbest: int = 1
    force_in: tuple[str, ...] = ()
    force_out: tuple[str, ...] = ()
    by_term: bool = False


@dataclass(frozen=True, eq=False)
class Search:
    data: ModelData
    triangle: Floats
    rules: Rules
    forced_in: Mask  # for each candidate
    forced_out: Mask
    which: Mask  # a row for each subset, and a column for each candidate
    size: Integers
    rss: Floats

    @cached_property
    def owners(self) -> Integers:
        return _owners(self.data.design, self.rules)

    @cached_property
    def names(self) -> list[str]:
        return _names(self.data.design, self.rules)

    @cached_property
    def full(self) -> Solution:
        return solved(self.data, self.triangle, 0.0)

    @cached_property
    def ranks(self) -> Integers:
        """The number of coefficients in each subset, with the intercept."""
        if not self.rules.by_term and self.forced_in.sum() < 2:
            return self.size + self.data.design.intercept
        return np.array([self.solution(row).rank for row in range(len(self.size))], dtype=int)

    def columns(self, row: int) -> Integers:
        return np.append(self.which[row], True)[self.owners].nonzero()[0]

    def solution(self, row: int) -> Solution:
        return solved(self.data, self.triangle, 0.0, self.columns(row))

    def row_of(self, size: Any, rank: int = 1) -> int:
        """Of the best subset of a size; or of the second best, and so on."""
        rows = (
            np.flatnonzero(self.size == size) if isinstance(size, int | float | np.number) else []
        )
        if rank not in range(1, len(rows) + 1):
            raise LinregError(
                f"There is no subset number {rank} of size {size!r}. The sizes run from "
                f"{self.size[0]} to {self.size[-1]}, with nbest={self.rules.nbest}."
            )
        return int(rows[rank - 1])


def search_subsets(spec: Specification, rules: Rules) -> Search:
    data, triangle = read(spec, triangle_of_target)
    assert triangle is not None
    return searched(data, triangle.factor, rules)


def searched(data: ModelData, triangle: Floats, rules: Rules) -> Search:
    design = data.design
    owners, count = _owners(design, rules), len(_names(design, rules))
    forced_in, forced_out = (
        _named(names, design, rules) for names in (rules.force_in, rules.force_out)
    )
    needs: list[list[int]] = [[] for _ in range(count)]
    for part, wholes in enumerate(containing(design.plain_terms) if rules.by_term else ()):
        for whole in wholes:
            needs[whole].append(part)
        forced_out[list(wholes)] |= forced_out[part]
    if both := [
        name
        for name, clash in zip(_names(design, rules), forced_in & forced_out, strict=True)
        if clash
    ]:
        raise LinregError(f"{listed(both)} is forced both in and out. Choose one.")
    allowed = np.flatnonzero(~forced_out)
    place, columns = (
        np.cumsum(~forced_out) - 1,
        np.flatnonzero(np.append(~forced_out, False)[owners]),
    )
    if not len(allowed):
        raise LinregError("There are no predictors to choose among.")
    rows = triangle[int(design.intercept) :]
    found = search(
        rows[:, [*(design.first + columns), -1]],
        method=rules.method,
        nvmax=_most(rules.nvmax, data),
        nbest=rules.nbest,
        groups=[np.flatnonzero(owners[columns] == i).tolist() for i in allowed]
        if rules.by_term
        else None,
        forced=place[forced_in].tolist(),
        requires=[place[needs[i]].tolist() for i in allowed] if any(needs) else None,
        noise=column_noise(triangle, design.precision)[design.first + columns],
    )
    if not len(found.size):
        raise LinregError("No predictor varies in the rows used, so there is nothing to choose.")
    which = np.zeros((len(found.size), count), dtype=bool)
    which[:, allowed] = found.which
    return Search(data, triangle, rules, forced_in, forced_out, which, found.size, found.rss)


def _most(nvmax: int | None, data: ModelData) -> int:
    """No more predictors than the rows can tell apart."""
    room = max(data.tally.weighted - data.design.intercept, 1)
    return room if nvmax is None else min(whole_number("nvmax", nvmax), room)


def _owners(design: Design, rules: Rules) -> Integers:
    """The candidate that each coefficient belongs to; -1 for the intercept."""
    return design.assign if rules.by_term else np.arange(len(design.assign)) - design.intercept


def _names(design: Design, rules: Rules) -> list[str]:
    return design.labels if rules.by_term else design.names.tolist()[design.intercept :]


def _named(wanted: tuple[str, ...], design: Design, rules: Rules) -> Mask:
    """The candidates that go by these names. A term's name stands for all its columns."""
    names, owners = _names(design, rules), _owners(design, rules)
    chosen = np.zeros(len(names), dtype=bool)
    for name in wanted:
        name = f"`{name}`" if f"`{name}`" in design.labels else name
        if name in design.labels:
            chosen[owners[design.assign == design.labels.index(name)]] = True
        elif name in names:
            chosen[names.index(name)] = True
        else:
            hint = suggestion(str(name), names) or f" They are {listed(names)}."
            raise LinregError(f"{name!r} cannot be forced: it is not one of the predictors.{hint}")
    return chosen
