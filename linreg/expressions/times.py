"""How times meet each other, and text: on one clock, and in one unit."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError
from linreg.sources.columns import Coded, Times, TimeScalar
from linreg.sources.misread.quantities import MONTH

PYTHON_TIMES = date | timedelta | np.datetime64 | np.timedelta64 | pd.Period

_YEAR_FIRST = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:[\d:.]+)?)?")
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)\b")
_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_YEAR_LAST.pattern}|\d\d?[-/]\d{{4}}$"
    rf"|(\w+,? )?(\d+\w*[-/ .]*)?{MONTH}[-/ .,]*\d",
    re.IGNORECASE,
)


def times_of(value: Any) -> Times | None:
    """A column of times as it is, and a constant as one row."""
    if isinstance(value, TimeScalar):
        return value.times
    return value if isinstance(value, Times) else None


def time_scalar(value: Any) -> TimeScalar:
    """From one of the `PYTHON_TIMES`."""
    if isinstance(value, date | np.datetime64):
        return TimeScalar(Times.of(pd.DatetimeIndex([value])))
    value = value if isinstance(value, pd.Period) else pd.Timedelta(value)
    return TimeScalar(Times.of(pd.Index([value])))


def reference_times(values: Sequence[Any]) -> Times | None:
    """The times whose clock and unit the others take: a column, in seconds if one is."""
    found = [value for value in values if isinstance(value, Times)]
    found = found or [value.times for value in values if isinstance(value, TimeScalar)]
    return max(found, key=lambda t: (t.unit == "seconds", t.zone is not None), default=None)


def on_one_clock(values: Sequence[Any]) -> list[Any]:
    """The values, with all the times among them on one clock and in one unit."""
    like = reference_times(values)
    return list(values) if like is None else [_like(value, like) for value in values]


def on_clock_of(times: Times, like: Times, name: str = "it") -> Times:
    """Times with no zone are on the clock of `like`."""
    values = times.values
    if times.are_periods or like.are_periods:
        return times
    if times.sort != "dates" or like.sort != "dates":
        return Times(values, like.unit)
    if times.zone is not None:
        is_calendar = like.zone is None and like.unit == "days"
        values = values.tz_localize(None) if is_calendar else values.tz_convert(like.zone)
        return Times(values, like.unit)
    if like.unit != "days":
        values = values.tz_localize(like.zone, ambiguous="NaT", nonexistent="NaT")
    if (unclear := values.isna() & times.values.notna()).any():
        raise LinregError(
            f"{name} has {times.values[unclear][0]}, when the clocks change in {like.zone}. "
            "Give it a time zone."
        )
    return Times(values, like.unit)


def read_like(value: Any, like: Times) -> Any:
    """Text that meets times is read as one of them."""
    is_text = isinstance(value, str) or (isinstance(value, Coded) and value.kind != "logical")
    if is_text and like.sort == "dates":
        return parsed_dates(value)
    if not isinstance(value, str):
        return value
    if like.sort != "durations":
        return _read(pd.Period, value, "a period, such as '2020-01'", freq=like.values.freq)
    if not re.search("[a-zA-Z:]", value):
        raise LinregError(f"{value!r} has no unit. Write it as in '{value} hours'.")
    return _read(pd.Timedelta, value, "a duration, such as '2 hours'")


def _read(parse: Callable[..., Any], text: str, what: str, **options: Any) -> TimeScalar:
    try:
        time = parse(text, **options)
    except ValueError:
        raise LinregError(f"{text!r} cannot be read as {what}.") from None
    return time_scalar(time)


def parsed_dates(text: str | Coded, layout: str | None = None) -> TimeScalar | Times:
    """With no `layout`, only what can be read in one way."""
    if isinstance(text, str):
        if layout is None and _YEAR_LAST.match(text):
            raise LinregError(f"the date {text!r} could be day or month first. Put the year first.")
        what = f"a date in the format {layout!r}" if layout else "a date, such as '2020-01-31'"
        return _read(pd.to_datetime, text, what, format=layout)
    try:
        levels = pd.to_datetime(list(map(str, text.levels)), format=layout or "ISO8601")
    except ValueError:
        raise _dates_as_text(text.levels[0]) from None
    return Times.of(levels.insert(len(levels), pd.NaT)[text.codes])


def refuse_dates_as_text(sides: Sequence[Sequence[Any]], ordering: bool) -> None:
    """Text compares by the alphabet, which is the calendar's order only for 2020-01-31."""
    samples = [[str(label).strip() for label in side[:100]] for side in sides]
    dates = [[label for label in sample if _DATE.match(label)] for sample in samples]
    dated = [own for own, sample in zip(dates, samples, strict=True) if 2 * len(own) > len(sample)]
    in_order = [all(map(_YEAR_FIRST.fullmatch, own)) for own in dated]
    if not all(in_order) and (ordering or any(in_order)):
        raise _dates_as_text(next(d for own in dated for d in own if not _YEAR_FIRST.fullmatch(d)))


def _dates_as_text(example: Any) -> LinregError:
    return LinregError(
        f"{example!r} is text, not a date. Convert a column with pd.to_datetime(column, "
        "format=...), and write one date as as.Date('2020-01-31')."
    )


def _like(value: Any, like: Times) -> Any:
    if isinstance(value, TimeScalar):
        return replace(value, times=on_clock_of(value.times, like))
    return on_clock_of(value, like) if isinstance(value, Times) else value


@dataclass(frozen=True, eq=False)
class TimesSeen:
    """One time of day in any chunk makes the whole column count in seconds."""

    like: Times  # with no rows
    mixed: bool = False

    def __add__(self, other: "TimesSeen") -> "TimesSeen":
        mixed = self.mixed or other.mixed or self.like.unit != other.like.unit
        return TimesSeen(other.like if other.like.unit == "seconds" else self.like, mixed)
