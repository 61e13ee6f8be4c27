"""A weighted sample of the rows, whose fit tells a large one where to start.

Each row draws a number between 0 and 1, and is kept if that is below the rate. So the order of the
rows does not matter, and the samples of two chunks merge into one of bounded size. The rows of a
rare outcome or a rare level have their chance boosted, so that the sample sees them, and their
weights cut to match.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats
from linreg.design.frame import Frame, Rows
from linreg.design.matrix import ModelMatrix
from linreg.fitting.generalized.families import Family

SHARE = 1 / 24
LEAST_ROWS = 4_000
ROWS_PER_COLUMN = 40
HELD_VALUES = 2**19  # of data in chunks
RARE = 0.25  # of an even share of the rows


class _Drawn(NamedTuple):
    frame: Frame
    draws: Floats
    boosts: Floats  # one may stand for all


@dataclass(frozen=True, eq=False)
class Sample:
    parts: tuple[_Drawn, ...]
    rate: float
    size: int
    room: int  # for rows; twice as many may be held between thinnings

    def __add__(self, other: "Sample") -> "Sample":
        rate, size = min(self.rate, other.rate), self.size + other.size
        both = Sample(self.parts + other.parts, rate, size, self.room)
        if size <= 2 * self.room:
            return both
        keys = np.concatenate([part.draws / part.boosts for part in both.parts])
        rate = min(rate, float(np.partition(keys, self.room)[self.room]))
        kept = _kept(both._joined(), rate)
        return Sample((kept,), rate, len(kept.frame), self.room)

    def weighted(self, rate: float) -> Frame:
        """Its weighted sums estimate `rate` times those of all the rows. The rate may not rise."""
        frame, _, boosts = _kept(self._joined(), rate)
        return frame if (boosts == 1).all() else frame.weighted(np.maximum(1 / boosts, rate))

    def _joined(self) -> _Drawn:
        if len(self.parts) == 1:
            return self.parts[0]
        frames, draws, boosts = zip(*self.parts, strict=True)

        def joined(name: str) -> Any:
            arrays = [getattr(frame, name) for frame in frames]
            return None if arrays[0] is None else np.concatenate(arrays)

        values = {
            k: np.concatenate([frame.values[k] for frame in frames]) for k in frames[0].values
        }
        y = joined("y")
        frame = Frame(values, y, joined("weights"), joined("offset"), Rows(pd.RangeIndex(len(y))))
        return _Drawn(frame, np.concatenate(draws), np.concatenate(boosts))


def wanted_rate(n_rows: int, width: int) -> float:
    return max(SHARE, max(ROWS_PER_COLUMN * width, LEAST_ROWS) / n_rows)


def sample_of(family: Family, matrix: ModelMatrix) -> Sample | None:
    frame, design = matrix.frame, matrix.design
    if not (n_rows := len(frame)):
        return None
    groups = [frame.values[label] for label in design.factors if label in frame.values]
    outcomes = frame.y > 0
    if family.reaches_bounds and not RARE / 2 < np.count_nonzero(outcomes) / n_rows < 1 - RARE / 2:
        groups.append(outcomes.view(np.uint8))
    boosts: Floats = np.ones(1)
    for codes in groups:
        boosts = _boosted(boosts, codes)
    draws = np.random.default_rng(frame.rows.chunk_number).random(n_rows, np.float32)
    rate = min(wanted_rate(n_rows, design.width), 1.0)
    unlabelled = replace(frame, rows=Rows(pd.RangeIndex(n_rows)))
    kept = _kept(_Drawn(unlabelled, draws, boosts), rate)
    stored = 3 + sum(values[:1].size for values in frame.values.values())
    return Sample((kept,), rate, len(kept.frame), HELD_VALUES // stored)


def _boosted(boosts: Floats, codes: Array) -> Floats:
    counts = np.bincount(codes)
    least = RARE * len(codes) / np.count_nonzero(counts)
    if counts[counts > 0].min() >= least:
        return boosts
    return np.maximum(boosts, (least / counts.clip(1))[codes])


def _kept(drawn: _Drawn, rate: float) -> _Drawn:
    rows = np.flatnonzero(drawn.draws < rate * drawn.boosts)
    boosts = np.broadcast_to(drawn.boosts, len(drawn.draws))
    return _Drawn(drawn.frame[rows], drawn.draws[rows], boosts[rows])
