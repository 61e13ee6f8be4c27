"""Single values in a file: levels, constants, times and contrasts, and the checks of a field."""

from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from numbers import Integral
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.expressions.contrasts import Contrast
from linreg.sources.times import Moment, Times
from linreg.storage.container import Document, require

_SCHEMES = ("treatment", "sum", "helmert", "poly", "SAS", "diff", "matrix")


def text(field: Any) -> str:
    require(isinstance(field, str), f"{field!r:.40} is not text")
    return field


def texts(field: Any) -> tuple[str, ...]:
    require(isinstance(field, list), f"{field!r:.40} is not a list")
    return tuple(map(text, field))


def flag(field: Any) -> bool:
    require(isinstance(field, bool), f"{field!r:.40} is not true or false")
    return field


def count(field: Any, most: float = 2**53) -> int:
    require(type(field) is int and 0 <= field <= most, f"{field!r:.40} is not a possible count")
    return field


def number(field: Any) -> float:
    require(type(field) in (int, float), f"{field!r:.40} is not a number")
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
        case Moment():
            return {"time": write_value(value.times.values[0]), "unit": value.times.unit}
        case Contrast():
            return {"contrast": write_contrast(value)}
    if value is pd.NaT:
        return write_value(np.datetime64("NaT", "s"))
    raise LinregError(
        f"A file cannot hold {value!r:.60}, which is a {type(value).__name__}. Convert such levels "
        "or constants to text or numbers, and fit again."
    )


def read_value(field: Any) -> Any:
    match field:
        case None | bool() | str():
            return field
        case list():
            return tuple(map(read_value, field))
        case {"ticks": str(ticks), "clock": clock}:
            return read_times(clock, [int(ticks)])[0]
        case {"integer": str(digits)}:
            return int(digits)
        case {"decimal": str(digits)}:
            return Decimal(digits)
        case {"day": day}:
            return date.fromisoformat(day)
        case {"time_of_day": clock}:
            return time.fromisoformat(clock)
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"interval": [left, right], "closed": closed}:
            return pd.Interval(read_value(left), read_value(right), closed)
        case {"time": {"ticks": str(ticks), "clock": clock}, "unit": str(unit)}:
            return Moment(Times(read_times(clock, [int(ticks)]), unit))
        case {"contrast": contrast}:
            return read_contrast(contrast)
    return number(field)


def read_values(field: Any) -> tuple[Any, ...]:
    require(isinstance(field, list), f"{field!r:.40} is not a list")
    return read_value(field)


def write_clock(times: Any) -> Document:
    """What the ticks of some times count."""
    if isinstance(times, pd.PeriodIndex):
        return {"kind": "periods", "tick": times.freqstr}
    if isinstance(times, pd.TimedeltaIndex):
        return {"kind": "durations", "tick": times.unit}
    return {"kind": "dates", "tick": times.unit, "zone": _zone_name(times.tz)}


def read_times(clock: Document, ticks: list[int]) -> Any:
    counts, tick = np.array(ticks, np.int64), text(clock["tick"])
    if clock["kind"] == "periods":
        return pd.PeriodIndex.from_ordinals(counts, freq=tick)
    require(tick in ("s", "ms", "us", "ns"), f"{tick!r:.40} is not a tick")
    if clock["kind"] == "durations":
        return pd.TimedeltaIndex(counts.view(f"m8[{tick}]"))
    dates, zone = pd.DatetimeIndex(counts.view(f"M8[{tick}]")), clock["zone"]
    if zone is None:
        return dates
    known = ZoneInfo(zone) if isinstance(zone, str) else timezone(timedelta(seconds=zone))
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
    require((scheme := fields["scheme"]) in _SCHEMES, f"{scheme!r:.40} is not a contrast")
    if scheme != "matrix":
        base = fields["baseline_position"] and count(fields["baseline_position"])
        return Contrast(scheme, read_value(fields["baseline"]), base, flag(fields["numbered"]))
    suffixes, levels = texts(fields["suffixes"]), read_values(fields["row_levels"])
    require(suffixes, "a contrast has no columns")
    matrix = array(fields, "matrix", len(levels) or range(2**31), len(suffixes))
    rows = tuple(map(tuple, matrix.tolist()))
    return Contrast(scheme, rows=rows, row_names=levels, column_names=suffixes)
