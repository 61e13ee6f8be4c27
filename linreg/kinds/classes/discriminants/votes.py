"""Classification by the votes of the nearest neighbours (Cover and Hart 1967)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import whole_number
from linreg.fitting.predictive import Predictive, Predictor
from linreg.kinds.classes.responses import class_names, read_classes, require_classes
from linreg.kinds.neighbours import search
from linreg.random_stream import RandomStream, Seed

TIES = 1e-4  # R's: a squared distance that exceeds the k-th by no more than this share ties with it


@dataclass(frozen=True, eq=False)
class VotingFit(Predictive):
    function = "knn"
    predicts_classes = True

    data: ModelData
    k: int
    seed: Seed | None
    points: search.Points
    votes: Integers  # the rows of each class (a row) at each point

    @property
    def description(self) -> str:
        return f"{self.spec.formula.text} (KNN, k = {self.k})"

    def refit(self, data: ModelData) -> "VotingFit":
        return fit_knn(data, self.k, self.seed)

    def predictor(self) -> Predictor:
        return partial(self._shares, False)

    def left_out_predictor(self) -> Predictor:
        search.require_spare_row(self.data, self.k)
        return partial(self._shares, True)

    def _shares(self, without_own_row: bool, matrix: ModelMatrix) -> Floats:
        """The losers of a tied vote give up their last bit, so the winner's share is largest."""
        queries, n_classes = search.coordinates_of(matrix), len(self.votes)
        votes, nearest = np.empty((2, len(queries), n_classes))
        for near in self.points.neighbourhoods(queries, self.k + without_own_row, TIES):
            for code, at_points in enumerate(self.votes):
                cast = at_points[near.points] * near.inside
                if without_own_row:
                    cast[:, 0] -= matrix.frame.y[near.rows] == code
                votes[near.rows, code] = cast.sum(axis=1)
                nearest[near.rows, code] = np.where(cast > 0, near.distances, np.inf).min(axis=1)
        leads = votes == votes.max(axis=1, keepdims=True)
        if self.seed is None:
            winners = np.where(leads, nearest, np.inf).argmin(axis=1)
        else:
            stream = self.seed if isinstance(self.seed, RandomStream) else RandomStream(self.seed)
            winners = _drawn(votes, leads, stream)
        shares = votes / votes.sum(axis=1, keepdims=True)
        leads[np.arange(len(leads)), winners] = False
        return np.where(leads, np.nextafter(shares, 0), shares)


def _drawn(votes: Floats, leads: Floats, stream: RandomStream) -> Integers:
    """R draws a number for each class that equals the most votes so far, even if that is none.

    The j-th of the leading classes then takes the place of the winner with probability 1 / j.
    """
    so_far = np.maximum.accumulate(np.c_[np.zeros(len(votes)), votes[:, :-1]], axis=1)
    uniform, ties = np.zeros(votes.shape), votes == so_far
    uniform[ties] = stream.runif(int(ties.sum()))
    takes_over = np.logical_and(leads, leads.cumsum(axis=1) * uniform < 1)
    return votes.shape[1] - 1 - takes_over[:, ::-1].argmax(axis=1)


def fit_knn(spec: Specification | ModelData, k: int, seed: Seed | None) -> VotingFit:
    k = whole_number("k", k)
    if not isinstance(seed, RandomStream | None):
        seed = RandomStream(seed).seed
    data, _ = read_classes(spec, lambda matrix: None)
    matrix = search.training_rows(data, k, "knn")
    require_classes(data, len(np.unique(matrix.frame.y)), "knn")
    points, point = search.pooled(search.coordinates_of(matrix))
    votes = np.zeros((len(class_names(data.design)), len(points.counts)), np.int32)
    np.add.at(votes, (matrix.frame.y.astype(int), point), np.int32(1))
    return VotingFit(data, k, seed, points, votes)
