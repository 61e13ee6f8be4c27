"""What the transforms learned from the training rows, and the types of the columns they read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.errors import LinregError
from linreg.expressions.evaluate import Learned
from linreg.expressions.functions.intervals import MAX_INTERVALS, EvenBreaks
from linreg.expressions.functions.own import TrainingSample
from linreg.expressions.functions.polynomials import MAX_DEGREE, Recurrence
from linreg.expressions.functions.splines import MAX_KNOTS, Knots
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Name
from linreg.sources.columns import Coded, Column, Matrix, Times, logical
from linreg.sources.source import WAY_OUT
from linreg.storage.container import Document, pairs, record, records, require
from linreg.storage.values import (
    array,
    flag,
    number,
    read_times,
    read_value,
    read_values,
    text,
    texts,
    write_clock,
    write_value,
)

_ANY_SIZE = range(1, 2**31)


@dataclass(frozen=True)
class AcrossRows:
    """Stands for the training sample of a user's function that looks at more than one row."""

    def agree(self, *call: Any) -> bool:
        raise LinregError(
            "your function gave a row a value that depends on the other rows, so it can be used "
            f"only beside them. {WAY_OUT}"
        )


def write_learned(learned: Learned) -> list[Document]:
    return [
        {"of": label, "step": step, **_write(item, isinstance(parse_expression(label), Name))}
        for (label, step), item in sorted(learned.items(), key=lambda entry: entry[0])
        if not (isinstance(item, TrainingSample) and item.row_wise)
    ]


def read_learned(entries: list[Document]) -> Learned:
    require(all(type(entry["step"]) is int for entry in entries), "a step is no whole number")
    return {(parse_expression(text(e["of"])).text, e["step"]): _read(e) for e in entries}


def _write(item: Any, is_column: bool) -> Document:
    if is_column or isinstance(item, Times):
        return {"type": _write_type(item)}
    match item:
        case Knots():
            return {"knots": item.interior, "boundary": [item.least, item.most]}
        case EvenBreaks():
            return {"breaks": item.edges}
        case np.ndarray():
            return {"basis_means": item}
        case dict():  # what a kind's own function learned
            return {"arrays": [[name, np.asarray(value, float)] for name, value in item.items()]}
        case TrainingSample() | AcrossRows():
            return {"across_rows": True}
        case [Recurrence(), *_]:
            each = [{"n": r.n, "centres": r.centres, "scales": r.scales} for r in item]
            return {"polynomials": each}
        case [np.ndarray() as centres, scales]:
            return {"centres": np.array(centres, float), "scales": scales + 0.0 * centres}
        case list([result]):
            return {"result": write_value(result)}
    return {"value": write_value(item)}


def _read(entry: Document) -> Any:
    match entry:
        case {"type": fields}:
            return _read_type(record(fields))
        case {"boundary": [least, most]}:
            return Knots(array(entry, "knots", range(MAX_KNOTS + 1)), number(least), number(most))
        case {"breaks": _}:
            return EvenBreaks(array(entry, "breaks", range(3, MAX_INTERVALS + 2)))
        case {"basis_means": _}:
            return array(entry, "basis_means", 1, _ANY_SIZE)
        case {"arrays": each}:
            require(all(isinstance(v, np.ndarray) for _, v in pairs(each)), "it lacks an array")
            return {text(name): value for name, value in pairs(each)}
        case {"across_rows": True}:
            return AcrossRows()
        case {"polynomials": each}:
            return list(map(_read_recurrence, records(each)))
        case {"centres": _}:
            centres = array(entry, "centres", _ANY_SIZE)
            return centres, array(entry, "scales", len(centres))
        case {"result": result}:
            return [read_value(result)]
    return read_value(entry["value"])


def _read_recurrence(fields: Document) -> Recurrence:
    scales = array(fields, "scales", range(1, MAX_DEGREE + 1))
    return Recurrence(number(fields["n"]), array(fields, "centres", len(scales) + 1), scales)


def _write_type(like: Column) -> Document:
    if isinstance(like, Times):
        return {"kind": "times", "clock": write_clock(like.values), "unit": like.unit}
    if isinstance(like, Matrix):
        return {"kind": "matrix", "suffixes": like.suffixes}
    if not isinstance(like, Coded) or like.kind == "integer":
        return {"kind": "numbers"}
    if like.kind in ("text", "logical"):
        return {"kind": like.kind}
    return {"kind": like.kind, "levels": write_value(like.levels), "declared": like.declared}


def _read_type(fields: Document) -> Column:
    no_codes = np.arange(0)
    match kind := text(fields["kind"]):
        case "times":
            return Times(read_times(fields["clock"], []), text(fields["unit"]))
        case "matrix":
            suffixes = texts(fields["suffixes"])
            return Matrix(np.empty((0, len(suffixes))), suffixes)
        case "text":
            return Coded(no_codes, (), "text")
        case "logical":
            return logical(no_codes)
        case "factor" | "ordered":
            return Coded(no_codes, read_values(fields["levels"]), kind, flag(fields["declared"]))
    require(kind == "numbers", f"{kind!r:.40} is not a type")
    return np.empty(0)
