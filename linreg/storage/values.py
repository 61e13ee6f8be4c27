"""Single values in a file: levels, constants, times and contrasts, and the checks of a field."""

from collections.abc import Collection
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal, InvalidOperation
from numbers import Integral
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import LinregError, listed
from linreg.expressions.contrasts import SCHEMES, Contrast
from linreg.sources.columns import Times, TimeScalar
from linreg.storage.container import Document, Unwritable, items, parsing, record, require

ANY_SIZE = range(2**31)
_PARSERS: dict[str, Any] = {
    "integer": int,
    "decimal": Decimal,
    "day": date.fromisoformat,
    "time_of_day": time.fromisoformat,
    "bytes": bytes.fromhex,
}


def text(field: Any) -> str:
    require(isinstance(field, str), f"{field!r:.40} is not text")
    return field


def texts(field: Any) -> tuple[str, ...]:
    return tuple(map(text, items(field)))


def flag(field: Any) -> bool:
    require(isinstance(field, bool), f"{field!r:.40} is not true or false")
    return field


def count(field: Any, most: float = 2**53) -> int:
    require(type(field) is int and 0 <= field <= most, f"{field!r:.40} is not a possible count")
    return field


def number(field: Any) -> float:
    require(type(field) in (int, float), f"{field!r:.40} is not a number")
    with parsing(OverflowError):
        return float(field)


def array(fields: Document, name: str, *shape: int | range) -> Floats:
    """Each size is given exactly, or as a range."""
    found = fields[name]
    fits = isinstance(found, np.ndarray) and found.ndim == len(shape)
    sizes = zip(found.shape, shape, strict=True) if fits else ()
    fits = fits and all(n in size if isinstance(size, range) else n == size for n, size in sizes)
    require(fits, f"the size of {name} does not agree with the rest")
    return found


def write_value(value: Any) -> Any:
    match value:
        case None | bool() | str() | float():
            return value
        case np.bool_() | np.floating():
            return value.item()
        case tuple():
            return list(map(write_value, value))
        case datetime() | timedelta() | np.datetime64() | np.timedelta64() | pd.Period():
            times: Any = pd.Index([value])
            return {"ticks": str(times.asi8[0]), "clock": write_clock(times)}
        case Integral():
            return {"integer": str(value)}
        case Decimal():
            return {"decimal": str(value)}
        case date():
            return {"day": value.isoformat()}
        case time():
            return {"time_of_day": value.isoformat()}
        case bytes():
            return {"bytes": value.hex()}
        case pd.Interval():
            return {"interval": write_value((value.left, value.right)), "closed": value.closed}
        case TimeScalar():
            return {"time": write_value(value.times.values[0]), "unit": value.times.unit}
        case Contrast():
            return {"contrast": write_contrast(value)}
    if value is pd.NaT:
        return write_value(np.datetime64("NaT", "s"))
    return Unwritable(value)


def read_value(field: Any) -> Any:
    match field:
        case None | bool() | str():
            return field
        case list():
            return tuple(map(read_value, field))
        case {"ticks": _}:
            return _read_time(field)[0]
        case {"interval": [left, right], "closed": str(closed)}:
            ends = read_value(left), read_value(right)
            with parsing(ValueError, TypeError):
                return pd.Interval(*ends, closed)
        case {"time": {"ticks": _} as moment, "unit": str(unit)}:
            return TimeScalar(Times(_read_time(moment), unit))
        case {"contrast": contrast}:
            return read_contrast(contrast)
        case Unwritable():
            return field.value
        case dict() if keys := [key for key in _PARSERS if key in field]:
            spelling = text(field[keys[0]])
            with parsing(ValueError, InvalidOperation):
                return _PARSERS[keys[0]](spelling)
    return number(field)


def _read_time(fields: Document) -> Any:
    with parsing(ValueError, OverflowError):
        ticks = np.int64(text(fields["ticks"]))
    return read_times(fields["clock"], [int(ticks)])


def read_values(field: Any) -> tuple[Any, ...]:
    return read_value(items(field))


def choice(field: Any, choices: Collection[str]) -> str:
    require(text(field) in choices, f"{field!r:.40} is none of {listed(choices, 20)}")
    return field


def write_clock(times: Any) -> Document:
    """What the ticks of some times count."""
    if isinstance(times, pd.PeriodIndex):
        return {"kind": "periods", "tick": times.freqstr}
    if isinstance(times, pd.TimedeltaIndex):
        return {"kind": "durations", "tick": times.unit}
    return {"kind": "dates", "tick": times.unit, "zone": _zone_name(times.tz)}


def read_times(clock: Document, ticks: list[int]) -> Any:
    counts, tick = np.array(ticks, np.int64), text(record(clock)["tick"])
    if choice(clock["kind"], ("dates", "durations", "periods")) == "periods":
        with parsing(ValueError):
            return pd.PeriodIndex.from_ordinals(counts, freq=tick)
    choice(tick, ("s", "ms", "us", "ns"))
    if clock["kind"] == "durations":
        return pd.TimedeltaIndex(counts.view(f"m8[{tick}]"))
    dates, zone = pd.DatetimeIndex(counts.view(f"M8[{tick}]")), clock["zone"]
    if zone is None:
        return dates
    with parsing(ValueError, OverflowError, ZoneInfoNotFoundError):
        known = ZoneInfo(zone) if isinstance(zone, str) else timezone(timedelta(0, number(zone)))
    return dates.tz_localize("UTC").tz_convert(known if zone else "UTC")


def _zone_name(zone: Any) -> str | int | None:
    """Its name, as zoneinfo, pytz or dateutil keeps it; or a fixed number of seconds from UTC."""
    if zone is None:
        return None
    file = getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None) or file:
        return name
    if (offset := zone.utcoffset(None)) is None:
        raise LinregError(
            f"The time zone {zone} has no name that a file could hold. Give the column one, as in "
            ".dt.tz_convert('Europe/Paris'), and fit again."
        )
    return int(offset.total_seconds())


def write_contrast(contrast: Contrast) -> Document:
    if contrast.scheme == "matrix":
        return {
            "scheme": "matrix",
            "matrix": np.array(contrast.rows),
            "row_levels": write_value(contrast.row_names),
            "suffixes": contrast.column_names,
        }
    return {
        "scheme": contrast.scheme,
        "baseline": write_value(contrast.reference),
        "baseline_position": contrast.base,
        "numbered": contrast.numbered,
    }


def read_contrast(fields: Document) -> Contrast:
    if (scheme := choice(record(fields)["scheme"], (*SCHEMES, "matrix"))) != "matrix":
        base = None if fields["baseline_position"] is None else count(fields["baseline_position"])
        return Contrast(scheme, read_value(fields["baseline"]), base, flag(fields["numbered"]))
    suffixes, levels = texts(fields["suffixes"]), read_values(fields["row_levels"])
    require(suffixes, "a contrast has no columns")
    matrix = array(fields, "matrix", len(levels) or ANY_SIZE, len(suffixes))
    rows = tuple(map(tuple, matrix.tolist()))
    return Contrast(scheme, rows=rows, row_names=levels, column_names=suffixes)
