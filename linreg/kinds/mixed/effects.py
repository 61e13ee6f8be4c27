"""What a fit has found for one random term: a covariance matrix, and each group's effect."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, listed
from linreg.kinds.mixed.blocks import upper_triangle
from linreg.kinds.mixed.terms import RandomTerm
from linreg.storage.values import array

# lme4's bound on a relative standard deviation. Here it applies to whitened columns, so it does
# not depend on their units.
SINGULAR = 1e-4
ALIASED = 1e-11  # a singular value of a term's columns, when each has length 1


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """All in the units of the term's own columns Z, and of the linear predictor."""

    term: RandomTerm
    root: Floats  # square, but not triangular; the covariance is root @ root.T
    modes: Floats  # a row for each group: its conditional modes
    spread: Floats  # any square R with R'R = Z'Z / n

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T

    @property
    def deviations(self) -> Floats:
        return norms(self.root, axis=1)

    @property
    def correlations(self) -> Floats:
        """NaN beside a variance of zero."""
        with np.errstate(invalid="ignore"):
            unit = self.root / self.deviations[:, None]
        return (unit @ unit.T).clip(-1, 1)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Of its columns, in the order in which R lists correlations."""
        return list(combinations(range(self.term.width), 2))

    def on_rows(self, matrix: ModelMatrix) -> Floats:
        """Its part of the linear predictor, which is 0 in a new group."""
        modes = np.pad(self.modes.T, ((0, 0), (0, 1)))[:, self.term.codes(matrix)]
        return np.einsum("kn,kn->n", self.term.columns(matrix), modes)

    def variances(self, matrix: ModelMatrix) -> Floats:
        """Of that part, over the population of groups."""
        return np.square(self.root.T @ self.term.columns(matrix)).sum(axis=0)

    def rank(self, scale: float) -> int:
        """Of the covariance. `scale` is the residual standard deviation, or 1 with none."""
        sizes = np.linalg.svd(self.spread @ self.root, compute_uv=False)
        return int((sizes > SINGULAR * scale).sum())

    def written(self) -> dict[str, Floats]:
        return {"root": self.root, "modes": self.modes, "spread": self.spread}

    @classmethod
    def read(cls, term: RandomTerm, fields: dict[str, Any]) -> "RandomEffects":
        k = term.width
        root, spread = array(fields, "root", k, k), array(fields, "spread", k, k)
        return cls(term, root, array(fields, "modes", term.n_groups, k), spread)


def whitening(columns: Floats, n_rows: int, term: RandomTerm) -> tuple[Floats, Floats]:
    """From Z', a `spread`, and its inverse, less the columns that are aliased."""
    triangle = upper_triangle(columns) / np.sqrt(n_rows)
    lengths = norms(triangle, axis=0)
    if not lengths.any():
        raise LinregError(f"The columns of {term.text} are 0 in every row. Drop that term.")
    lengths[lengths == 0] = 1.0
    _, sizes, axes = np.linalg.svd(triangle / lengths)
    kept = sizes > ALIASED
    return sizes[:, None] * axes * lengths, (axes[kept] / sizes[kept, None] / lengths).T


def singular_notes(design: Design, effects: Sequence[RandomEffects], scale: float) -> Iterator[str]:
    """Which variance or correlation is at its bound, and which simpler term to try."""
    for own in effects:
        if own.rank(scale) < own.term.width:
            cause, simpler = _at_bound(own, scale, design.part(own.term.part).factors)
            others = " + ".join(other.term.text for other in effects if other is not own)
            rest = f"only {others}" if others else "the model with no random term"
            advice = simpler or f"{rest}, which gives the same coefficients"
            yield f"Singular fit: in {own.term.text}, {cause}. Try {advice}."


def _at_bound(effects: RandomEffects, scale: float, factors: Container[str]) -> tuple[str, str]:
    term, rank = effects.term, effects.rank(scale)
    names, model = term.names, term.part.model
    if not rank:
        return "the variance is 0" if term.width == 1 else "every variance is 0", ""
    simpler = f"(1 | {term.grouping})"
    labels = tuple(map(":".join, model.terms))
    if model.intercept and names[1:] == labels:  # with a factor, || would add variances
        simpler = f"({term.part.columns} || {term.grouping}) or {simpler}"
    elif len(labels) == 1 and labels[0] in factors:
        simpler = f"(1 | {term.grouping}) + (1 | {term.grouping}:{labels[0]}), or only {simpler}"
    vanishes = effects.deviations * norms(effects.spread, axis=0) <= SINGULAR * scale
    if vanishes.any():
        return f"the variance of {listed(np.array(names)[vanishes])} is 0", simpler
    if rank == 1 and term.width == 2:
        correlation = f"{effects.correlations[0, 1]:.0f}"
        return f"the correlation of {names[0]} and {names[1]} is {correlation}", simpler
    return f"the {term.width} effects vary in only {rank} direction(s)", simpler
