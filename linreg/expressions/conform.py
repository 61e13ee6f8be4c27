"""Give a column of new rows the type that it had in training.

`as.numeric(g)` is a position for a factor but a reading for text, and `g > "low"` follows either
the levels or the alphabet. New rows typed by hand must mean what the training rows meant.
"""

from dataclasses import replace
from itertools import compress
from numbers import Real

import numpy as np

from linreg.errors import LinregError, UnseenLevelError, listed
from linreg.expressions.learning import Levels
from linreg.expressions.times import on_clock_of, read_like
from linreg.expressions.values import (
    as_text,
    coded,
    codes_among,
    is_categorical,
    missing_in,
    numbers,
    positions_in,
)
from linreg.labels import level_label
from linreg.sources.columns import Coded, Column, Matrix, Times, logical

STAND_IN = "(left out"  # begins the name of a level that a file or a pickle withholds
_WITHHELD = (
    " A file or a pickle has no names for the levels that only rows outside subset= had. "
    "Give it all the rows first, with load(path, data=) or update(data=)."
)


def conformed(column: Column, like: Column, name: str) -> Column:
    """`like` is the training column, with none of its rows."""
    if isinstance(like, Times):
        return _as_times(column, like, name)
    if isinstance(like, Coded) and like.kind != "integer":
        return _as_logical(column) if like.kind == "logical" else _as_levels(column, like)
    if isinstance(column, Times):
        raise unlike_training(name, "")
    if isinstance(like, Matrix) and isinstance(column, Matrix):
        return _by_name(column, like.suffixes, name)
    if not isinstance(column, Coded) or column.kind == "integer":
        return column
    if all(isinstance(level, Real) for level in column.levels):
        return column.spread(numbers(column.levels), np.nan)
    return as_text(column)


def on_levels(column: Coded, known: tuple[object, ...]) -> Coded:
    """The column with the `known` levels first, and after them any others that occur."""
    occurring = Levels.of(column).in_use
    unseen = tuple(compress(occurring, positions_in(known, occurring) < 0))
    levels = known + unseen
    return replace(column, codes=codes_among(levels, column), levels=levels, unseen=unseen)


def refuse_unseen(column: Coded) -> None:
    """For a use of the levels' order or number, which says nothing of a new level."""
    if column.unseen and (is_new := codes_among(column.unseen, column) >= 0).any():
        known = (level_label(level) for level in column.levels if level not in column.unseen)
        level = column.levels[column.codes[is_new.argmax()]]
        raise UnseenLevelError.at(
            is_new,
            f"the level {level!r} was not in the training data, so it has no place among "
            f"{listed(known)}.{_WITHHELD if has_stand_ins(column.levels) else ''}",
        )


def is_stand_in(level: object) -> bool:
    return isinstance(level, str) and level.startswith(STAND_IN)


def has_stand_ins(levels: tuple[object, ...]) -> bool:
    return any(map(is_stand_in, levels))


def _as_times(column: Column, like: Times, name: str) -> Times:
    """In the training data's unit, and on its clock."""
    if like.sort == "dates" and is_categorical(column):
        column = read_like(column, like)
    if isinstance(column, Times) and column.sort == like.sort:
        return on_clock_of(column, like, name)
    if missing_in(column).all():
        return like.at(np.full(len(column), np.nan))
    raise unlike_training(name, like.sort)


def unlike_training(name: str, sort: str) -> LinregError:
    how = {
        "": "Convert it to numbers",
        "dates": "Use pd.to_datetime",
        "durations": "A bare number does not say its unit: use pd.to_timedelta(values, unit=...)",
    }.get(sort, "Use pd.PeriodIndex(values, freq=...)")
    return LinregError(f"{name} held {sort or 'numbers'} in the training data. {how}.")


def _by_name(given: Matrix, wanted: tuple[str, ...], name: str) -> Matrix:
    """A frame's columns are matched by name, and an array's by position."""
    own = given.suffixes
    if own == wanted:
        return given
    by_name = all(own.count(column) == wanted.count(column) == 1 for column in wanted)
    if by_name and not _is_numbered(own):
        return Matrix(given.values[:, [own.index(column) for column in wanted]], wanted)
    if not by_name and len(own) == len(wanted) and (_is_numbered(own) or _is_numbered(wanted)):
        return Matrix(given.values, wanted)
    raise LinregError(
        f"{name} had {len(wanted)} columns in the training data ({listed(wanted)}), and here it "
        f"has {len(own)} ({listed(own)}). Give it the same columns."
    )


def _is_numbered(suffixes: tuple[str, ...]) -> bool:
    return suffixes == Matrix.numbered(np.empty((0, len(suffixes)))).suffixes


def _as_logical(column: Column) -> Column:
    if is_categorical(column) or isinstance(column, np.ndarray):
        given = on_levels(coded(column), (False, True))
        if len(given.levels) == 2:
            return logical(given.codes == 1, given.codes < 0)
    return column


def _as_levels(column: Column, like: Coded) -> Coded:
    if like.kind == "text":
        return as_text(column)
    given = on_levels(coded(column), like.levels)
    return replace(given, kind=like.kind, declared=like.declared)
