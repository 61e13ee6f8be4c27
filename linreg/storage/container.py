"""The bytes of a file: a preamble, a header in JSON, arrays of doubles, and a checksum.

A document is a dict of JSON's own types and NumPy arrays. In the header, `{"array": 2}` stands for
the third array, and `{"number": "NaN"}` for a number that JSON cannot spell.
"""

import hashlib
import json
import math
import os
import shutil
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NoReturn
from uuid import uuid4

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError

MAGIC = b"\x89LINREG\n"
VERSION = 1
PREAMBLE = struct.Struct("<8sQQQ")  # the magic, the version, and the bytes of header and arrays
CHECKSUM_BYTES = 32
MAX_HEADER_BYTES = 32 * 2**20
BLOCK_BYTES = 2**20
MAX_DEPTH = 50  # of the lists and objects in a header
MAX_AXES = 8  # of an array
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_NOT_FINITE = {"NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf}

Document = dict[str, Any]


class Malformed(Exception):
    """What a document says is impossible. `reporting_damage` adds the name of its file."""


class Fields(dict[str, Any]):
    """An object that was read from a header."""

    def __missing__(self, key: str) -> NoReturn:
        raise Malformed(f"it lacks {key!r}")


@dataclass(frozen=True)
class Unwritable:
    """A value that a document can carry in memory, but not into a file."""

    value: Any

    def refuse(self) -> NoReturn:
        raise LinregError(
            f"A file cannot hold {self.value!r:.60}, which is a {type(self.value).__name__}. "
            "Convert such levels or constants to text or numbers, and fit again."
        )


def write(path: Any, document: Document) -> None:
    arrays: dict[int, Floats] = {}
    fit = _plain(document, arrays, {})
    layouts = [{"shape": array.shape, "order": _order(array)} for array in arrays.values()]
    content = {"arrays": layouts, "fit": fit}
    header = json.dumps(content, allow_nan=False, default=Unwritable.refuse).encode()
    header += b" " * (-len(header) % 8)
    if len(header) > MAX_HEADER_BYTES:
        raise LinregError(
            f"This fit's names, levels and constants take {len(header):,} bytes, and a file can "
            f"hold {MAX_HEADER_BYTES:,}. Compute the column that needs so many before fitting."
        )
    numbers: list[Any] = [np.asarray(a, "<f8").ravel(_order(a)).data for a in arrays.values()]
    preamble = PREAMBLE.pack(MAGIC, VERSION, len(header), sum(part.nbytes for part in numbers))
    checksum = hashlib.sha256()
    with _replacing(_checked(path)) as file:
        for part in (preamble, header, *numbers):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def read(path: Any) -> Document:
    """Nothing is allocated until the sizes agree with the file's, and the checksum holds."""
    with _checked(path).open("rb") as file:
        header_bytes, array_bytes = _verified_sizes(file, path)
        file.seek(PREAMBLE.size)
        with parsing(ValueError, RecursionError):
            header = record(json.loads(file.read(header_bytes), object_hook=Fields))
        layouts = [_layout(fields) for fields in records(header["arrays"])]
        n_numbers = sum(math.prod(shape) for shape, _ in layouts)
        require(8 * n_numbers == array_bytes, "its arrays have other sizes")
        arrays = [
            np.fromfile(file, "<f8", math.prod(shape)).reshape(shape, order=order)
            for shape, order in layouts
        ]
        return record(_filled(header["fit"], arrays))


def as_read(document: Document) -> Document:
    """What `read` would give for a file of this document."""
    arrays: dict[int, Floats] = {}
    fit = _plain(document, arrays, {})
    return _filled(fit, list(arrays.values()))


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Malformed(otherwise)


def items(field: Any) -> list[Any]:
    if not isinstance(field, list):
        raise Malformed(f"{field!r:.40} is not a list")
    return field


def record(field: Any) -> Document:
    if not isinstance(field, dict):
        raise Malformed(f"{field!r:.40} is not an object")
    return field


def records(field: Any) -> list[Document]:
    return list(map(record, items(field)))


def pairs(field: Any) -> list[Any]:
    require(all(len(items(pair)) == 2 for pair in items(field)), "a pair has not two parts")
    return field


@contextmanager
def parsing(*refusals: type[Exception]) -> Iterator[None]:
    """For a parser of a file's text, which refuses bad text with these errors."""
    try:
        yield
    except refusals as error:
        raise Malformed(str(error)) from error


@contextmanager
def reporting_damage(path: Any) -> Iterator[None]:
    """Only a failed check is the file's fault. Any other error passes as it is."""
    try:
        yield
    except Malformed as error:
        how, way_out = f"{error!s:.200}".rstrip("."), "Get another copy, or save the fit again."
        raise LinregError(f"{path} is damaged: {how}. {way_out}") from error


def _layout(fields: Document) -> tuple[tuple[int, ...], Any]:
    shape, order = tuple(items(fields["shape"])), fields["order"]
    are_counts = len(shape) <= MAX_AXES and all(type(size) is int and size >= 0 for size in shape)
    is_possible = are_counts and math.prod(filter(None, shape)) < 2**53 and order in ("C", "F")
    require(is_possible, "an array has no proper shape")
    return shape, order


def _verified_sizes(file: BinaryIO, path: Any) -> tuple[int, int]:
    start, size = file.read(PREAMBLE.size), os.fstat(file.fileno()).st_size
    if not start or not MAGIC.startswith(start[: len(MAGIC)]):
        what = "is empty, so it is" if not start else "is"
        raise LinregError(
            f"{path} {what} not a linreg file. load opens only what fit.save wrote, and no pickle."
        )
    require(len(start) == PREAMBLE.size, f"it is truncated, with only {size} bytes")
    _, version, header_bytes, array_bytes = PREAMBLE.unpack(start)
    if version > VERSION:
        raise LinregError(
            f"{path} has format version {version}, which is later than this linreg's {VERSION}. "
            "Upgrade linreg to open it."
        )
    stated = PREAMBLE.size + header_bytes + array_bytes + CHECKSUM_BYTES
    cause = "it is truncated, or its sizes are wrong" if size < stated else "it is too long"
    require(size == stated, f"{cause}. It has {size:,} bytes and should have {stated:,}")
    require(version and header_bytes <= MAX_HEADER_BYTES, "its version or its header is impossible")
    checksum = hashlib.sha256(start)
    for left in range(header_bytes + array_bytes, 0, -BLOCK_BYTES):
        checksum.update(file.read(min(left, BLOCK_BYTES)))
    require(checksum.digest() == file.read(CHECKSUM_BYTES), "its checksum does not match")
    return header_bytes, array_bytes


def _checked(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise LinregError(f"path must be a file's name; got a {type(path).__name__}.")
    if (full := Path(path).expanduser().resolve()).exists() and not full.is_file():
        raise LinregError(f"{path} is not a file. Give a file's name, such as 'fit.linreg'.")
    return full


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all."""
    if not path.parent.is_dir():
        raise LinregError(f"There is no folder {path.parent} to save in. Make it first.")
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & _WRITABLE):
        raise LinregError(f"{path} is read-only. Make it writable, or save under another name.")
    draft = path.with_name(f".linreg-{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                _copy_permissions(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(path: Path, draft: Path) -> None:
    """The mode comes last, since under another group it would let other people read."""
    old, new = path.stat(), draft.stat()
    if old.st_gid != new.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except PermissionError as error:
            raise LinregError(
                f"{path} belongs to a group that you are not in, so a new file could not keep its "
                "permissions. Delete it first, or save under another name."
            ) from error
    if old.st_uid != new.st_uid:
        with suppress(PermissionError):  # only root can give a file away
            os.chown(draft, old.st_uid, -1)
    shutil.copystat(path, draft)


def _order(array: Floats) -> Any:
    """The layout in memory is kept, since the last bits of a product depend on it."""
    is_matrix = array.ndim == 2 and min(array.shape) > 1
    return "F" if is_matrix and array.strides[0] < array.strides[1] else "C"


def _plain(item: Any, arrays: dict[int, Floats], places: dict[int, int]) -> Any:
    """In JSON's own types. Each array is put in `arrays` once, and stands as its place there."""
    if isinstance(item, dict):
        return {key: _plain(value, arrays, places) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_plain(value, arrays, places) for value in item]
    if isinstance(item, np.ndarray):
        arrays[id(item)] = item
        return {"array": places.setdefault(id(item), len(places))}
    item = item.item() if isinstance(item, np.generic) else item
    if isinstance(item, float) and not math.isfinite(item):
        return {"number": "NaN" if math.isnan(item) else "Inf" if item > 0 else "-Inf"}
    return item


def _filled(item: Any, arrays: list[Floats], depth: int = 0) -> Any:
    """The reverse of `_plain`. No key is a user's text, so none is mistaken for these two."""
    require(depth <= MAX_DEPTH, "its header is nested too deeply")
    if isinstance(item, list):
        return [_filled(value, arrays, depth + 1) for value in item]
    if not isinstance(item, dict):
        return item
    if "array" in item:
        place = item["array"]
        require(type(place) is int and 0 <= place < len(arrays), "it lacks an array")
        return arrays[place]
    if "number" in item:
        require(item["number"] in list(_NOT_FINITE), "a number has an unknown name")
        return _NOT_FINITE[item["number"]]
    return Fields({key: _filled(value, arrays, depth + 1) for key, value in item.items()})
