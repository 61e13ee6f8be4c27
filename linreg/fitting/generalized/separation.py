"""Detect separation: a direction along which the likelihood rises for ever.

Albert and Anderson (1984) define it. Along it, the predictor goes up only in rows whose response is
at its upper bound, and down only in rows at the lower bound. Any other move "harms" its row: it
lowers that row's likelihood in the end. Every step of the iterations is evidence:

- A step that has this form is such a direction.
- A step that moves no row by as much as its working residual shows that there is none. The
  residuals of that solve keep their signs and are orthogonal to every column, so whatever
  direction favours some rows must harm others.

The last step of nearly every sound fit is of the second kind. Otherwise the iterations go on until
a step decides. The answer does not depend on the link, so they use the canonical one, under which
the working residual of a row at a bound is at least 1.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.generalized.densities import prior_weights
from linreg.fitting.generalized.families import Family, family_of
from linreg.fitting.generalized.iterations import Control, Iterated, iterations, moves_less_than
from linreg.fitting.generalized.working import means_at

SMALL_UNDER_ANY_LINK = 0.01  # the least working residual at a bound is cloglog's, about 1/36
SMALL_UNDER_CANONICAL_LINK = 0.5
NEGLIGIBLE_HARM = 1e-9  # of the largest move
SLIGHT_HARM = 1e-4  # is enough, if no step decides
MAX_STEPS = 45  # a logit gains 1 in each, and rounding hides what happens much past 30
ROUNDING = 1e-14  # in a mean, as a share of the typical response
SHARE_TO_BE_NAMED = 0.2  # of the part that the leading term plays


class _Moves(NamedTuple):
    """What a change in the coefficients does to the rows' predictors."""

    largest: float
    harmful: float  # the largest that is not towards a bound at which the row's response lies

    @property
    def separate(self) -> bool:
        return self.harmful < NEGLIGIBLE_HARM * min(self.largest, 1.0)


def may_be_separated(data: ModelData, family: Family, result: Iterated) -> bool:
    """Unless the last step shows that it is not."""
    if not family.reaches_bounds or family.link.ends:  # no mean tends to a bound for ever
        return False
    is_sound = result.converged and not result.halved
    return not (is_sound and moves_less_than(SMALL_UNDER_ANY_LINK, data, family, result))


def runs_into_bound(data: ModelData, family: Family, result: Iterated) -> bool:
    """The deviance has settled, yet the last step took some mean half of the way to a bound.

    Under a link that can reach the bound, a mean within rounding of it counts too.
    """
    ends = family.reaches_bounds and family.link.ends
    if not (result.converged and (ends or family.least_mean > family.bounds[0])):
        return False
    previous, coefficients = result.previous, result.coefficients
    rounding = ROUNDING * data.tally.total_response / data.tally.complete if ends else 0.0

    def count(matrix: ModelMatrix) -> int:
        before, now = (means_at(family, b, matrix.counted())[1] for b in (previous, coefficients))
        gap = np.minimum(now - family.least_mean, family.bounds[1] - now)
        return int((gap <= np.abs(now - before) + rounding).sum())

    return previous is not None and data.reduce(count) > 0


def separating_direction(data: ModelData, family: Family, result: Iterated) -> Floats | None:
    # Under the log link, even a binomial mean can run off only towards zero.
    two_bounds = family.is_binomial and family.link.name != "log"
    canonical = family_of("binomial" if two_bounds else "poisson")
    carries_on = family.is_canonical and not family.estimates_theta  # which counts its last round
    start, taken = (result.coefficients, result.iterations) if carries_on else (None, 0)
    suspect = None
    run = iterations(data, canonical, Control(), start=start, downhill=True)
    with suppress(LinregError):  # steps that break down leave the evidence as it stands
        for step in islice(run, max(MAX_STEPS - taken, 2)):
            if step.previous is None:
                continue
            direction = step.solution.coefficients - step.previous  # before any halving
            moves = _moves(data, canonical, direction)
            if moves.largest < SMALL_UNDER_CANONICAL_LINK:
                return None
            if moves.separate and _is_exact(data, canonical, direction):
                return direction
            if step.converged and _moves(data, canonical, step.coefficients).separate:
                return step.coefficients
            if moves.harmful < SLIGHT_HARM * min(moves.largest, 1.0):
                suspect = direction
    return suspect if suspect is not None and _is_exact(data, canonical, suspect) else None


def _is_exact(data: ModelData, family: Family, direction: Floats) -> bool:
    """The harm is rounding, and is not just small beside the move of one extreme row.

    So it must be small beside the harmed row's own terms, among the columns that play a part.
    """

    def parts(matrix: ModelMatrix) -> Iterator[tuple[Floats, Floats]]:
        for piece in matrix.counted().pieces():
            yield piece.frame.y, piece.times(np.diag(direction))

    sizes = np.max(data.reduce(lambda m: [np.abs(x).max(0, initial=0) for _, x in parts(m)]), 0)
    playing = sizes > SLIGHT_HARM * sizes.max()

    def count_harmed(matrix: ModelMatrix) -> int:
        count = 0
        for y, x in parts(matrix):
            move, size = x.sum(axis=1, where=playing), np.abs(x).sum(axis=1, where=playing)
            count += int(np.count_nonzero(_harms(family, y, move) & (np.abs(move) > size / 2)))
        return count

    return not data.reduce(count_harmed)


def leading_terms(design: Design, direction: Floats, opening: Floats) -> list[str]:
    """Those that move the rows most. The triangle `opening` gives the columns' spreads."""
    spreads = norms(opening[int(design.intercept) :, design.first : -1], axis=0)
    parts = np.bincount(design.assign + 1, np.abs(direction) * spreads, len(design.terms) + 1)[1:]
    largest = parts.max(initial=0)
    if largest < 1e-6 * abs(opening[0, 0]):  # every row moves alike
        return ["(Intercept)"]
    return [design.labels[i] for i in np.argsort(-parts) if parts[i] > SHARE_TO_BE_NAMED * largest]


def _moves(data: ModelData, family: Family, direction: Floats) -> _Moves:
    by_chunk = np.array(data.reduce(partial(_chunk_moves, family, direction)))
    return _Moves(*by_chunk.max(axis=0))


def _chunk_moves(family: Family, direction: Floats, matrix: ModelMatrix) -> list[list[float]]:
    move, frame = matrix.times(direction), matrix.frame
    size = np.abs(move) * (prior_weights(frame) > 0)  # a row of no weight counts as still
    harms = _harms(family, frame.y, move)
    return [[size.max(initial=0), (size * harms).max(initial=0)]]


def _harms(family: Family, y: Floats, move: Floats) -> Mask:
    return np.where(move > 0, y < family.bounds[1], y > family.bounds[0])
