"""Learn the types of columns that come in chunks, so that new rows can be conformed to them.

In memory the evaluator notes a column's type as it reads it. A chunk cannot speak for the rest:
it may be all missing, or list only some of the categories.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.expressions.evaluate import Learned, Lesson, Lessons
from linreg.expressions.learning import Levels
from linreg.expressions.scope import usage_in
from linreg.expressions.times import TimesSeen
from linreg.sources.columns import Coded, Column
from linreg.sources.contents import contents
from linreg.sources.source import Chunk
from linreg.sources.times import Times


def types_in(chunk: Chunk, spec: Specification) -> Lessons:
    names = usage_in((*spec.expressions, *spec.scope.derived.values())).names
    filled = names.keys() & contents(chunk).keys()
    return {(names[key].text, 0): _lesson(chunk.columns[key]) for key in filled}


def learned_types(types: Lessons) -> Learned:
    """Each column with none of its rows."""
    learned: Learned = {}
    for key, lesson in types.items():
        with suppress(LinregError):  # if the model needs an order that is in doubt, it will say so
            learned[key] = lesson.conclude(lesson.summary)
    return learned


def disputed_units(types: Lessons, learned: Learned) -> Learned:
    """The columns of times that some chunks have just counted in days, and others in seconds."""
    seen = {key: lesson.summary for key, lesson in types.items() if key not in learned}
    return {key: s.like for key, s in seen.items() if isinstance(s, TimesSeen) and s.mixed}


def _lesson(column: Column) -> Lesson:
    if isinstance(column, Times):
        return Lesson(TimesSeen(column[np.arange(0)]), attrgetter("like"))
    like, levels = column[np.arange(0)], None
    if isinstance(column, Coded) and column.kind != "logical":
        like = replace(column[np.arange(0)], levels=())
        levels = None if column.kind in ("text", "integer") else Levels.of(column)
    return Lesson(levels, partial(_with_levels, like))


def _with_levels(like: Column, levels: Levels | None) -> Column:
    return replace(like, levels=levels.in_order) if levels and isinstance(like, Coded) else like
