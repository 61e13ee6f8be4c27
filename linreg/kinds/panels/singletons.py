"""A row that is alone in a level is fitted exactly, and says nothing about the slopes.

Keeping it would overstate the number of clusters (Correia 2015). Dropping one can make another.
"""

from dataclasses import dataclass, replace

import numpy as np

from linreg.arrays import Mask
from linreg.design.frame import Frame, ResponseReader
from linreg.design.model_data import ModelData
from linreg.errors import LinregError

SINGLETON = "(singleton)"  # stands among the variables whose missing values cost rows


def without_singletons(data: ModelData) -> ModelData:
    before, tally = data.in_memory("Absorbing a factor").frame, data.tally
    frame = SingletonDropper(tuple(data.design.groups)).read(before, "")
    if not (count := len(before) - len(frame)):
        return data
    if count == tally.weighted:
        raise LinregError(
            "Every row is alone in a level of an absorbed factor, or is once others are dropped, "
            "so nothing is left to fit. Absorb fewer factors, or coarser ones."
        )
    weights = np.ones(len(frame)) if frame.weights is None else frame.weights[frame.weights > 0]
    tally = replace(
        tally,
        complete=len(frame),
        weighted=len(weights),
        log_weights=0.0 if frame.weights is None else float(np.log(weights).sum()),
        total_weight=float(weights.sum()),
        total_response=float(np.abs(frame.y).sum()),
        missing=tally.missing | {SINGLETON: count},
    )
    return replace(data, tally=tally, held=frame)


@dataclass(frozen=True)
class SingletonDropper(ResponseReader):
    """As a reader, it lets `load` find the fitted rows among those that it is given."""

    groupings: tuple[str, ...] = ()

    def read(self, frame: Frame, label: str) -> Frame:
        if not (alone := self._alone(frame)).any():
            return frame
        rows, among_selected = frame.rows, np.zeros(len(frame.rows.labels), bool)
        among_selected[slice(None) if rows.complete is None else rows.complete] = alone
        rows = replace(rows, missing=rows.missing | {SINGLETON: among_selected})
        return replace(frame[~alone], rows=rows)

    def _alone(self, frame: Frame) -> Mask:
        alone, left = np.zeros(len(frame), bool), np.arange(len(frame))
        factors = [frame.codes(label) for label in self.groupings]
        if frame.weights is not None:
            left = left[frame.weights > 0]
            factors = [codes[left] for codes in factors]
        while True:
            singles = [np.bincount(codes) == 1 for codes in factors]
            found = [s[codes] for s, codes in zip(singles, factors, strict=True) if s.any()]
            if not found:
                return alone
            dropped = np.logical_or.reduce(found)
            alone[left[dropped]] = True
            left, *factors = (values[~dropped] for values in (left, *factors))
