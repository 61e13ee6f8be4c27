"""The derivative of a transform in each row, by finite differences that notice where they fail.

Each side of a value is probed at one step and at two. The side has no slope beyond the data's
range, or if its secant grows as the step shrinks. That marks a jump, as x * (x > 3) has at 3, or a
vertical tangent, as sqrt(x) has at 0. At a corner the two sides are averaged. Where neither side
has a slope, each is probed again with a far shorter step; and then, as x > 0 has none at a least
value of 0, just past the jump.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.design.typical import rounded_inward
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.values import numbers
from linreg.formula.syntax import Name, Node
from linreg.sources.columns import Column, Times

Function = Callable[[Floats], Floats]  # it gives a row for each column of the transform

STEP, ROUNDING = 1e-5, 1e-14
PAST_A_JUMP = 1e-3  # of a step: so near that a vertical tangent still shows


def variable_derivative(evaluator: Evaluator, node: Node, name: str, ends: Column) -> Floats:
    """Of a variable or offset, in the column `name`, whose fitted values lie between the `ends`."""
    if isinstance(node, Name):
        return np.ones(len(evaluator.chunk))

    def moved(column: Column) -> Evaluator:
        chunk = replace(evaluator.chunk, columns=evaluator.chunk.columns | {name: column})
        return Evaluator(chunk, evaluator.scope, evaluator.learned)

    column = evaluator.value(Name(name))  # times come in their training unit
    least, most = numbers(moved(ends).value(Name(name)))
    is_time = isinstance(column, Times)

    def at(x: Floats) -> Floats:
        return numbers(moved(column.at(x) if is_time else x).column(node)).T

    tick = (1.0 if column.are_periods else 1e-6) if is_time else 0.0
    return derivative(at, numbers(column), least, most, tick).T


@np.errstate(all="ignore")
def derivative(function: Function, x: Floats, least: float, most: float, tick: float) -> Floats:
    """`least` and `most` are the data's. A step is a whole number of ticks, unless `tick` is 0."""
    here, inside = function(x), (least <= x) & (x <= most)
    lowest, highest = np.where(inside, least, -np.inf), np.where(inside, most, np.inf)

    def one_sided(steps: Floats | float, x: Floats, here: Floats) -> tuple[Floats, Floats]:
        """The slope, and its error, which is infinite if there is none."""
        near, far = (np.clip(x + count * steps, lowest, highest) for count in (1, 2))
        short, long = ((function(to) - here) / (to - x) for to in (near, far))
        rounding, gap = ROUNDING * _size(here) / np.abs(near - x), _size(short - long)
        exists = (far != near) & (_size(short) <= 1.2 * _size(long) + rounding)
        # Where the secants nearly agree, the line through them leads to the tangent.
        extrapolated = short + (short - long) * (near - x) / (far - near)
        slope = np.where(gap < 0.01 * _size(short), extrapolated, short)
        return slope, np.where(exists, gap + rounding, np.inf)

    low, high = map(float, rounded_inward(least, most))  # as a saved fit knows them
    usual = STEP * (high - low or abs(high) or 1.0)
    usual = np.ceil(usual / tick) * tick if tick else usual
    sides = {sign: one_sided(sign * usual, x, here) for sign in (1, -1)}

    def probe_again(rows: Mask, steps: Floats | float, skipped: float = 0.0) -> None:
        if not rows.any():
            return
        for sign, (slope, error) in sides.items():
            start = np.clip(x + sign * skipped, lowest, highest)
            other, other_error = one_sided(
                sign * steps, start, function(start) if skipped else here
            )
            better = rows & (other_error < error)
            sides[sign] = np.where(better, other, slope), np.where(better, other_error, error)

    def stuck() -> Mask:
        return np.all([error == np.inf for _, error in sides.values()], axis=0)

    if not tick:
        unsure = ~np.any([error <= 1e-3 * _size(slope) for slope, error in sides.values()], axis=0)
        probe_again(unsure, STEP * np.abs(x))  # log(x) needs steps that are small beside x
        probe_again(stuck(), PAST_A_JUMP * usual)  # a local regression has many corners to a step
    probe_again(stuck(), usual, skipped=tick or PAST_A_JUMP * usual)
    total = np.sum([np.where(error < np.inf, slope, 0.0) for slope, error in sides.values()], 0)
    return total / np.sum([error < np.inf for _, error in sides.values()], 0)


def _size(columns: Floats) -> Floats:
    return np.abs(np.atleast_2d(columns)).max(axis=0)
