"""A weighted sample of the rows, whose fit tells a large one where to start.

Each row draws a number between 0 and 1, and is kept if that is below the rate. So the order of the
rows does not matter, and the samples of two chunks merge into one of bounded size. The rows of a
rare outcome or a rare level have their chance boosted, so that the sample sees them, and their
weights cut to match (Horvitz and Thompson 1952).
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Array, Floats
from linreg.design.frame import Frame, Rows
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData

MAX_UNSAMPLED_ROWS = 50_000  # up to here, a glm takes R's steps and gives R's digits
ROWS_TO_GUIDE = 10  # that a sample needs for each column
SHARE = 1 / 24
MIN_ROWS = 4_000
ROWS_PER_COLUMN = 40
HELD_VALUES = 2**19  # of data in chunks
RARE = 0.25  # of an even share of the rows


class _SampledRows(NamedTuple):
    frame: Frame
    draws: Floats
    boosts: Floats  # one may stand for all


@dataclass(frozen=True, eq=False)
class Sample:
    parts: tuple[_SampledRows, ...]
    rate: float
    size: int
    capacity: int  # in rows; twice as many may be held between thinnings

    def __add__(self, other: "Sample") -> "Sample":
        rate, size = min(self.rate, other.rate), self.size + other.size
        both = Sample(self.parts + other.parts, rate, size, self.capacity)
        if size <= 2 * self.capacity:
            return both
        keys = np.concatenate([part.draws / part.boosts for part in both.parts])
        rate = min(rate, float(np.partition(keys, self.capacity)[self.capacity]))
        kept = _kept(both._joined(), rate)
        return Sample((kept,), rate, len(kept.frame), self.capacity)

    def of(self, data: ModelData) -> tuple[ModelData, float] | None:
        """As data in memory, whose weighted sums estimate some share of those of all the rows.

        It comes with that share. None if it is too small to be a guide, or too large to save time.
        """
        n_rows, width = data.tally.weighted, data.design.width
        rate = min(self.rate, _wanted_rate(n_rows, width))
        frame, _, boosts = _kept(self._joined(), rate)
        if not ROWS_TO_GUIDE * width < len(frame) < n_rows / 2:
            return None
        if (boosts != 1).any():
            frame = frame.weighted(np.maximum(1 / boosts, rate))
        total = len(frame) if frame.weights is None else float(frame.weights.sum())
        tally = replace(data.tally, weighted=len(frame), total_weight=total)
        return ModelData(data.spec, data.design, data.learned, tally, frame), rate

    def _joined(self) -> _SampledRows:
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
        return _SampledRows(frame, np.concatenate(draws), np.concatenate(boosts))


def _wanted_rate(n_rows: int, width: int) -> float:
    return max(SHARE, max(ROWS_PER_COLUMN * width, MIN_ROWS) / n_rows)


def sample_of(matrix: ModelMatrix, outcomes: Array | None = None) -> Sample | None:
    """Of one chunk. `outcomes` are codes from 0 or booleans, if the response has classes."""
    frame, design = matrix.frame, matrix.design
    if not (n_rows := len(frame)):
        return None
    groups = [frame.values[label] for label in design.factors if label in frame.values]
    if outcomes is not None:
        groups.append(outcomes)
    boosts: Floats = np.ones(1)
    for codes in groups:
        boosts = _boosted(boosts, codes)
    draws = np.random.default_rng(frame.rows.chunk_number).random(n_rows, np.float32)
    rate = min(_wanted_rate(n_rows, design.width), 1.0)
    unlabelled = replace(frame, rows=Rows(pd.RangeIndex(n_rows)))
    kept = _kept(_SampledRows(unlabelled, draws, boosts), rate)
    stored = 3 + sum(values[:1].size for values in frame.values.values())
    return Sample((kept,), rate, len(kept.frame), HELD_VALUES // stored)


def _boosted(boosts: Floats, codes: Array) -> Floats:
    if codes.dtype == bool:  # which are counted far sooner than codes
        counts = np.array([np.count_nonzero(~codes), np.count_nonzero(codes)])
    else:
        counts = np.bincount(codes)
    least = RARE * len(codes) / np.count_nonzero(counts)
    if counts[counts > 0].min() >= least:
        return boosts
    return np.maximum(boosts, (least / counts.clip(1)).take(codes))


def _kept(drawn: _SampledRows, rate: float) -> _SampledRows:
    rows = np.flatnonzero(drawn.draws < rate * drawn.boosts)
    boosts = np.broadcast_to(drawn.boosts, len(drawn.draws))
    return _SampledRows(drawn.frame[rows], drawn.draws[rows], boosts[rows])
