"""Coefficients to start from or fall back on, where R asks its user for them."""

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.fit import solved
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.fitting.generalized.working import deviance_at, means_at


def level_start(data: ModelData, family: Family) -> Floats | None:
    """The best of a few that give all rows one predictor, but for the offset. None if none do."""
    mean, size = mean_response(data)
    with np.errstate(all="ignore"):
        level = family.link.of_mean(np.float64(mean))
        if not np.isfinite(level):  # a gaussian response may average zero or less
            level = family.link.of_mean(np.float64(size / 2))
    offsets = data.reduce(_offset_range)
    low, high = min(offsets), max(offsets)
    ones = _giving_ones(data)
    levels = {level - low, level - high, level - (low + high) / 2, 0.0}
    starts = [each * ones for each in sorted(filter(np.isfinite, levels))]
    deviances = np.nan_to_num(
        [deviance_of(data, family, s) for s in starts], nan=np.inf, posinf=np.inf
    )
    return starts[deviances.argmin()] if deviances.min() < np.inf else None


def deviance_of(data: ModelData, family: Family, coefficients: Floats) -> float:
    def of_chunk(matrix: ModelMatrix) -> float:
        matrix = matrix.counted()
        with np.errstate(all="ignore"):
            return deviance_at(family, means_at(family, coefficients, matrix)[1], matrix)

    return data.reduce(of_chunk)


def mean_response(data: ModelData) -> tuple[float, float]:
    """The weighted mean of the response, and that of its size."""

    def sums(matrix: ModelMatrix) -> Floats:
        weights = np.broadcast_to(prior_weights(matrix.frame), len(matrix.frame))
        weighted = weights * matrix.frame.y
        return np.array([weighted.sum(), np.abs(weighted).sum(), weights.sum()])

    total, size, weight = data.reduce(sums)
    return float(total / weight), float(size / weight)


def out_of_range(family: Family) -> LinregError:
    return LinregError(
        f"No coefficients were found that keep the means of the {family.name} family in range "
        f"under the {family.link.name} link. Check the response's range, or try another link."
    )


def _offset_range(matrix: ModelMatrix) -> list[float]:
    frame = matrix.counted().frame
    if not len(frame):
        return []
    return [0.0] if frame.offset is None else [frame.offset.min(), frame.offset.max()]


def _giving_ones(data: ModelData) -> Floats:
    """The coefficients whose predictor is nearest to 1 in every row."""
    if data.design.intercept:
        return (data.design.assign < 0).astype(float)
    triangle = data.reduce(lambda m: m.triangle(np.ones(len(m.frame)), weights=m.frame.weights))
    assert triangle is not None  # some row has weight
    return solved(data, triangle.factor, 0.0).coefficients
