"""Arithmetic and comparisons of dates, durations and periods, and R's functions for them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError, one_of
from linreg.expressions.times import (
    on_one_clock,
    parsed_dates,
    read_like,
    reference_times,
    times_of,
)
from linreg.expressions.values import Value, aligned, as_times_like, is_categorical, shaped_like
from linreg.sources.columns import Times, TimeScalar

_UNITS = {"secs": "seconds", "mins": "minutes", "hours": "hours", "days": "days", "weeks": "weeks"}


def as_date(x: Value, format: str | None = None) -> Value:
    """A date-time gives the day on its own clock, and a period its first day."""
    if isinstance(x, tuple):
        return tuple(as_date(item, format) for item in x)
    if isinstance(x, np.ndarray) and np.isnan(x).all():  # no type can be told from gaps alone
        return Times(pd.DatetimeIndex([pd.NaT] * len(x)), "days")
    if isinstance(x, str) or is_categorical(x):
        x = parsed_dates(x, format)
    if (times := times_of(x)) is None or times.sort == "durations":
        raise LinregError("it takes dates, or text such as '2020-01-31'.")
    values = times.values if times.sort == "dates" else times.values.to_timestamp()
    days = Times(values.tz_localize(None).normalize(), "days")
    return TimeScalar(days) if isinstance(x, TimeScalar) else days


def difftime(time1: Value, time2: Value, *, units: Value = None) -> Value:
    like = reference_times((time1, time2))
    if like is None or like.sort != "dates":
        raise LinregError("it takes two dates. Convert text with pd.to_datetime.")
    gap = shifted("-", read_like(time1, like), read_like(time2, like))
    return gap if units is None else in_units(gap, units)


def in_units(duration: Value, units: Value) -> Value:
    if (times := times_of(duration)) is None or times.sort != "durations":
        raise LinregError("units= is for a duration, such as the difference of two dates.")
    counts = replace(times, unit=_UNITS[one_of("units", units, tuple(_UNITS))]).counts
    return counts if isinstance(duration, Times) else counts.item()


def shifted(symbol: str, left: Value, right: Value) -> Value:
    """A sum or a difference. A number counts in the unit of the times that it meets."""
    if symbol == "-" and (like := reference_times((left, right))) is not None:
        left, right = (read_like(s, like) if isinstance(s, str) else s for s in (left, right))
    operands = on_one_clock((left, right))
    first, second = map(times_of, operands)
    sign = 1 if symbol == "+" else -1
    if first is not None and second is not None and "durations" not in (first.sort, second.sort):
        if symbol == "+" or first.sort != second.sort:
            raise LinregError(f"{first.sort} {symbol} {second.sort} has no meaning.")
        if first.sort == "dates":  # not through floats, which lose what is below a microsecond
            a, b = (t.on_clock.to_numpy() for t in (first, second))
            gaps = Times(pd.TimedeltaIndex(a - b), first.unit)
            return gaps if any(isinstance(side, Times) for side in operands) else TimeScalar(gaps)
    a, b = aligned(*operands)
    result = shaped_like(a + sign * b, operands)
    points = [t for t in (first, second) if t is not None and t.sort != "durations"]
    if None not in (first, second) and len(points) == 1 and points[0].sort != "dates":
        raise LinregError("periods move by whole numbers, not by durations.")
    if len(points) == 2 or (symbol == "-" and points and points[0] is second):
        return result
    return as_times_like(result, points or operands)


def scaled(result: Value, left: Value, right: Value) -> Value:
    """A constant duration times a number is a duration, as in `wait > 2 * mean(wait)`."""
    durations = [
        s for s in (left, right) if isinstance(s, TimeScalar) and s.times.sort == "durations"
    ]
    is_duration = len(durations) == 1 and isinstance(result, float)
    return as_times_like(result, durations) if is_duration else result


def comparable(left: Value, right: Value) -> list[Any]:
    """Numbers that compare as two sides do, of which at least one holds times."""
    like = reference_times((left, right))
    assert like is not None
    return aligned(as_compared(left, like), as_compared(right, like))


def as_compared(value: Value, like: Times) -> Value:
    """The value, if it can be said to come before or after such times."""
    value = read_like(value, like)
    if isinstance(value, tuple):
        raise LinregError("to compare with several values, use %in%.")
    if (times := times_of(value)) is not None:
        if times.sort != like.sort:
            raise LinregError(
                f"{like.sort} cannot be compared with {times.sort}. as.Date() gives the first "
                "day of a period."
            )
        return value
    bare = aligned(value)[0]
    if like.sort == "durations":
        if like.unit != "days" and (np.abs(bare) > 0).any():
            raise LinregError(
                "a bare number does not say its unit. Compare a duration with text such as "
                "'2 hours', or use as.numeric(x, units='hours')."
            )
    elif not np.isnan(bare).all():
        example = "as.Date('2020-01-31')" if like.sort == "dates" else "'2020-01' or '2020Q1'"
        raise LinregError(
            f"{like.sort} cannot be compared with a bare number. Write the date in quotes, as in "
            f"{example}."
        )
    return value
