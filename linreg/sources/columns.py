"""The few kinds of column that a model sees, whatever the library and dtype they came in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats, Integers
from linreg.labels import level_label

# "integer" is numeric. It is for integers that no NumPy type holds: long ones with gaps, or longer.
Kind = Literal["logical", "integer", "text", "factor", "ordered"]
LONG = 10**15  # from here on, a double's 15 printed digits do not tell integers apart
SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_PERIODS = {"Y": "years", "Q": "quarters", "M": "months", "W": "weeks", "D": "days", "h": "hours"}


@dataclass(frozen=True, eq=False)
class Coded:
    """Categories, as positions in `levels`; -1 is missing."""

    codes: Integers
    levels: tuple[Any, ...]
    kind: Kind
    declared: bool = False  # the levels are in the user's order; otherwise they await sorting
    contrast: Any = None
    explicit: bool = False  # the formula asked for a factor, so numbers among its levels are labels
    unseen: tuple[Any, ...] = ()  # levels that the training rows lacked, so their place is unknown
    is_enum: bool = False  # somebody listed the levels, whereas pandas may have inferred them

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return replace(self, codes=self.codes[rows])

    def spread(self, by_level: Any, missing: Any) -> Array:
        """For each row, what `by_level` has for its level."""
        return np.append(by_level, missing)[self.codes]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Several numeric columns that count as one variable, such as a spline basis."""

    values: Floats
    suffixes: tuple[str, ...]

    @classmethod
    def numbered(cls, values: Floats) -> "Matrix":
        return cls(values, tuple(str(j + 1) for j in range(values.shape[1])))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Matrix":
        return Matrix(self.values[rows], self.suffixes)

    def check_levels(self, label: str) -> None:
        """For columns made of a factor, once the rows that are not used have been left out."""


@dataclass(frozen=True, eq=False)
class Times:
    """Dates, durations or periods, with the unit in which they count as numbers.

    The unit is that of the whole column, so a choice of rows does not change it.
    """

    values: Any  # a DatetimeIndex, a TimedeltaIndex or a PeriodIndex
    unit: str

    @classmethod
    def of(cls, values: Any) -> "Times":
        """pandas has one type for R's dates and date-times, so the values must tell them apart."""
        if isinstance(values, pd.PeriodIndex):
            usual = f"periods of {values.freq.base.freqstr}"
            return cls(values, _PERIODS.get(values.freqstr.partition("-")[0], usual))
        clock = cls(values, "days").on_clock
        day = _ticks(clock, "days")
        has_time = (clock.asi8 // day * day != clock.asi8) & clock.notna()
        return cls(values, "seconds" if has_time.any() else "days")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Times":
        return replace(self, values=self.values[rows])

    @property
    def are_periods(self) -> bool:
        return isinstance(self.values, pd.PeriodIndex)

    @property
    def sort(self) -> str:
        if self.are_periods:
            return f"periods ({self.values.freqstr})"
        return "dates" if isinstance(self.values, pd.DatetimeIndex) else "durations"

    @property
    def zone(self) -> Any:
        return getattr(self.values, "tz", None)

    @property
    def meaning(self) -> str:
        """What its numbers count."""
        if self.are_periods:
            return f"{self.unit} since {pd.Period(ordinal=0, freq=self.values.freq)}"
        return f"{self.unit} since 1970-01-01" if self.sort == "dates" else self.unit

    @property
    def on_clock(self) -> Any:
        """With no zone. Days follow the local calendar, in which one may have 23 hours."""
        if self.zone is None:
            return self.values
        return (
            self.values.tz_localize(None) if self.unit == "days" else self.values.tz_convert(None)
        )

    @cached_property
    def counts(self) -> Floats:
        clock = self.on_clock
        ticks = 1 if isinstance(clock, pd.PeriodIndex) else _ticks(clock, self.unit)
        whole = clock.asi8 // ticks  # apart from the rest, so each resolution gives the same bits
        counts = (clock.asi8 - whole * ticks) / ticks
        counts += whole
        counts[clock.isna()] = np.nan
        return counts

    def at(self, counts: Floats) -> "Times":
        """The times of this sort that have these `counts`, to the microsecond."""
        scaled = counts if self.are_periods else counts * (SECONDS_IN[self.unit] * 1e6)
        ticks = np.where(np.isfinite(scaled), np.rint(scaled), pd.NaT.value).astype(np.int64)
        if self.are_periods:
            return replace(self, values=pd.PeriodIndex.from_ordinals(ticks, freq=self.values.freq))
        if self.sort == "durations":
            return replace(self, values=pd.TimedeltaIndex(ticks.view("m8[us]")))
        dates = pd.DatetimeIndex(ticks.view("M8[us]"))
        if self.zone is not None and self.unit != "days":
            return replace(self, values=dates.tz_localize("UTC").tz_convert(self.zone))
        return replace(self, values=dates)


@dataclass(frozen=True, eq=False)
class TimeScalar:
    """A constant, such as `min(date)`. It keeps the unit of the column that it came from."""

    times: Times  # of one row

    def __repr__(self) -> str:
        return "NA" if self.times.values.hasnans else level_label(self.times.values[0])


def _ticks(values: Any, unit: str) -> int:
    return int(np.timedelta64(SECONDS_IN[unit], "s") // np.timedelta64(1, values.unit))


Column: TypeAlias = Array | Coded | Matrix | Times


def logical(truth: Any, missing: Any = False) -> Coded:
    codes = np.asarray(truth, dtype=np.int8)
    if np.any(missing):
        codes = np.where(missing, np.int8(-1), codes)
    return Coded(codes, (False, True), "logical", declared=True)
