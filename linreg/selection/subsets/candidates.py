"""What a subset search chooses among: a model's columns, or its whole terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linreg.arrays import Integers, Mask
from linreg.design.design import Design
from linreg.errors import LinregError, listed, nearest_or_all
from linreg.inference.anova.types_2_and_3 import containing


@dataclass(frozen=True, eq=False)
class Candidates:
    design: Design
    by_term: bool

    @cached_property
    def names(self) -> list[str]:
        design = self.design
        return design.labels if self.by_term else design.names.tolist()[design.intercept :]

    @cached_property
    def owners(self) -> Integers:
        """The candidate that each coefficient belongs to; -1 for the intercept."""
        assign = self.design.assign
        return assign if self.by_term else np.arange(len(assign)) - self.design.intercept

    @cached_property
    def columns(self) -> Sequence[Sequence[int]]:
        """Where each candidate stands in [1, X, y]."""
        if self.by_term:
            return [range(place.start, place.stop) for place in self.design.places]
        return [[j] for j in range(1, self.design.width - 1)]

    @cached_property
    def parts(self) -> dict[int, list[int]]:
        """For each interaction, the terms that must be in while it is."""
        parts: dict[int, list[int]] = {}
        for part, wholes in enumerate(containing(self.design.plain_terms) if self.by_term else ()):
            for whole in wholes:
                parts.setdefault(whole, []).append(part)
        return parts

    def forced(self, force_in: Sequence[str], force_out: Sequence[str]) -> tuple[Mask, Mask]:
        """Those that are always in, and those that never are."""
        always, never = self._named(force_in), self._named(force_out)
        for whole, parts in self.parts.items():
            never[whole] |= never[parts].any()
        if clashes := [self.names[j] for j in (always & never).nonzero()[0]]:
            raise LinregError(
                f"{listed(clashes)} is forced in, but it or a part of it is forced out. Choose one."
            )
        return always, never

    def _named(self, wanted: Sequence[str]) -> Mask:
        """A term's name stands for all its columns."""
        names, labels = self.names, self.design.labels
        chosen = np.zeros(len(names), dtype=bool)
        for name in wanted:
            name = f"`{name}`" if f"`{name}`" in labels else name
            if name in labels:
                chosen[self.owners[self.design.assign == labels.index(name)]] = True
            elif name in names:
                chosen[names.index(name)] = True
            else:
                hint = nearest_or_all(str(name), names)
                raise LinregError(f"{name!r} cannot be forced: it names no predictor.{hint}")
        return chosen
