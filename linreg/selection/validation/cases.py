"""What `cv(10)` deals into folds, where that is not the rows.

Rows of one cluster resemble each other, so a model that has seen some of them predicts the others
too well. Clusters are therefore held out whole (Roberts and others 2017).

A table of counts is dealt by its cases. Each class has a row of its own there, so to hold out a row
would take all of a class away from just those predictors at which it is then to be predicted.
"""

from collections.abc import Collection
from dataclasses import replace
from math import ceil
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.fitting.fitted import Fitted
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.likelihood import SomeFit
from linreg.fitting.predictive import Predictive
from linreg.formula.syntax import Call, Chain, Constant, Group
from linreg.inference.covariance.groupings import Grouping, Groups, occurring, reduce_by
from linreg.inference.covariance.nesting import cluster_of_levels, nested_effects
from linreg.inference.covariance.sandwich import clusterings
from linreg.selection.validation.folds import is_leave_one_out, picked
from linreg.selection.validation.held_out import evaluated_as
from linreg.sources.source import Chunk

MAX_CASES = 200_000  # more are dealt in small lots, so that the time does not grow with the counts


def groups_to_deal(fits: Collection[Predictive], folds: Any) -> Any:
    """The variable or `Grouping` whose groups stay whole in a count of folds, or None.

    It is that which a kind asks for, or else the first clustering that every fit can hold out.
    """
    if not isinstance(folds, Real):
        return None
    for fit in fits:
        if (groups := fit.resampling().held_out_together) is not None:
            return groups
    for fit in fits:
        for grouping in clusterings(fit) if isinstance(fit, Fitted) else ():
            shared = _for_all(fits, fit.data, grouping)
            if not any(_has_effects_within(other, shared) for other in fits):
                return shared
    return None


def _for_all(fits: Collection[Predictive], data: ModelData, grouping: Grouping) -> Grouping:
    """As a label for each row, if another fit's table lacks a column of the grouping."""
    named = set(data.spec.source.names) & {name for name in grouping if isinstance(name, str)}
    if data.held is None or all(named.issubset(fit.spec.source.names) for fit in fits):
        return grouping
    codes = reduce_by(data, grouping, lambda _, clusters: clusters.codes)
    return (pd.Series(codes, data.held.rows.index),)


def _has_effects_within(fit: Any, grouping: Grouping) -> bool:
    """With an effect or a slope for each cluster, or part of one, it predicts no new cluster."""

    def absorbs(matrix: ModelMatrix, clusters: Groups) -> bool:
        factors = map(matrix.frame.codes, matrix.design.groups)
        return any(cluster_of_levels(codes, clusters.codes) is not None for codes in factors)

    def n_cells(*variables: Any) -> int:
        return len(reduce_by(fit.data, variables, occurring))

    if fit.design.groups and reduce_by(fit.data, grouping, absorbs):
        return True
    for call in fit.spec.variables.values():
        if fit.spec.scope.levels_made_by(call) == "columns":  # as in i(firm, x)
            factor = fit.spec.scope.first_argument(call).text
            if n_cells(factor) == n_cells(factor, *grouping):
                return True
    cells = {tuple(v for v in term if v in fit.design.factors) for term in fit.design.plain_terms}
    return bool(nested_effects(fit, list(cells - {()}), grouping))


def deals_cases(folds: Any) -> bool:
    """Labels, also as scikit-learn's PredefinedSplit, give each whole row its fold."""
    is_splitter = hasattr(folds, "get_n_splits") and not hasattr(folds, "test_fold")
    return isinstance(folds, Real) or is_leave_one_out(folds) or is_splitter


def by_case(fit: SomeFit) -> SomeFit:
    """The same fit, with each row repeated as often as its weight says."""
    data, read = fit.data, fit.data.reader()
    lot = ceil(data.tally.total_weight / MAX_CASES)

    def pick(chunk: Chunk) -> Integers:
        frame = read(chunk).frame
        times = np.ceil(prior_weights(frame) / lot).astype(int)
        return frame.rows.positions(len(chunk)).repeat(times)

    spec = picked(data.spec, data.spec.source, data.spec.columns, pick)
    options = dict(spec.options)
    count = Group(options.pop("weights"))
    if lot > 1:
        n_lots = Call("ceiling", [Chain([count, Constant(float(lot))], ["/"])])
        options["weights"] = Chain([count, n_lots], ["/"])
    return fit.refit(evaluated_as(data, replace(spec, options=options)))
