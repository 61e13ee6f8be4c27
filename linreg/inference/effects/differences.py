"""The derivative of a transform in each row, by finite differences that notice where they fail.

Each side of a value is probed at one step and at two. The side has no slope beyond the data's
range, or if its secant grows as the step shrinks. That marks a jump, as x * (x > 3) has at 3, or a
vertical tangent, as sqrt(x) has at 0. At a corner the two sides are averaged.
"""

from collections.abc import Callable

import numpy as np

from linreg.arrays import Floats

Function = Callable[[Floats], Floats]  # it gives a row for each column of the transform

STEP, ROUNDING = 1e-5, 1e-14


def derivative(function: Function, x: Floats, least: float, most: float, tick: float) -> Floats:
    """`least` and `most` are the data's. A step is a whole number of ticks, unless `tick` is 0."""
    here, inside = function(x), (least <= x) & (x <= most)
    lowest, highest = np.where(inside, least, -np.inf), np.where(inside, most, np.inf)

    def one_sided(steps: Floats | float) -> tuple[Floats, Floats]:
        """The slope, and its error, which is infinite if there is none."""
        near, far = (np.clip(x + count * steps, lowest, highest) for count in (1, 2))
        short, long = ((function(to) - here) / (to - x) for to in (near, far))
        rounding, gap = ROUNDING * _size(here) / np.abs(near - x), _size(short - long)
        exists = (far != near) & (_size(short) <= 1.2 * _size(long) + rounding)
        # Where the secants nearly agree, the line through them leads to the tangent.
        extrapolated = short + (short - long) * (near - x) / (far - near)
        slope = np.where(gap < 0.01 * _size(short), extrapolated, short)
        return slope, np.where(exists, gap + rounding, np.inf)

    usual = STEP * (most - least or abs(most) or 1.0)
    usual = np.ceil(usual / tick) * tick if tick else usual
    sides = {sign: one_sided(sign * usual) for sign in (1, -1)}
    unsure = ~np.any([error <= 1e-3 * _size(slope) for slope, error in sides.values()], axis=0)
    if unsure.any() and not tick:  # log(x) needs steps that are small beside x
        for sign, (slope, error) in sides.items():
            other, other_error = one_sided(sign * STEP * np.abs(x))
            better = unsure & (other_error < error)
            sides[sign] = np.where(better, other, slope), np.where(better, other_error, error)
    total = np.sum([np.where(error < np.inf, slope, 0.0) for slope, error in sides.values()], 0)
    return total / np.sum([error < np.inf for _, error in sides.values()], 0)


def _size(columns: Floats) -> Floats:
    return np.abs(np.atleast_2d(columns)).max(axis=0)
