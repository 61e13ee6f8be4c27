"""Choose a size of type and the widths of columns, so that a table fits LaTeX's `article` page.

Widths are in points, estimated from those of Computer Modern at 10 points.
"""

from collections.abc import Sequence
from typing import NamedTuple

PAGE = 345.0
LEAST_LABELS = 75.0  # the first column is not wrapped to less
SAFETY = 1.02

_POINTS = {
    **dict.fromkeys(" .,:;'![]fijl", 3.1),
    **dict.fromkeys("()rstI", 3.95),
    **dict.fromkeys("*cez", 4.5),
    **dict.fromkeys("0123456789ago", 5.0),
    **dict.fromkeys("-+<>=%&#mwMW", 8.3),
}


class Size(NamedTuple):
    command: str
    scale: float
    gap: int  # on each side of a column


SIZES = (
    Size("", 1.0, 6),
    Size(r"\small", 0.925, 4),
    Size(r"\footnotesize", 0.85, 3),
    Size(r"\scriptsize", 0.8, 2),
)


class Column(NamedTuple):
    """How narrow wrapping its text can make it, and how wide it is with none."""

    least: float
    most: float


def points(text: str) -> float:
    return SAFETY * sum(_POINTS.get(c, 7.5 if c.isupper() or ord(c) > 0x24F else 5.6) for c in text)


def fitted(columns: Sequence[Column]) -> tuple[Size, list[float]]:
    """The largest type that fits, if it can be with no wrapping; and each column's width in it."""
    labels, *others = columns
    least = [max(labels.least, min(labels.most, LEAST_LABELS)), *(own.least for own in others)]

    def spare(size: Size, widths: list[float] = least) -> float:
        return (PAGE - 2 * size.gap * (len(columns) - 1)) / size.scale - sum(widths)

    unwrapped = [size for size in SIZES[:-1] if spare(size, [own.most for own in columns]) >= 0]
    size = next((size for size in (*unwrapped, *SIZES[1:]) if spare(size) >= 0), SIZES[-1])
    left, widths = max(spare(size), 0), []
    for column, own in zip(columns, least, strict=True):  # the labels are served first
        widths.append(min(column.most, own + left))
        left -= widths[-1] - own
    return size, [size.scale * width for width in widths]
