"""Cross-validate a table of counts by its cases.

In such a table each class has a row of its own. To hold out a whole row would take all of a class
away from just those predictors at which it is then to be predicted.
"""

from dataclasses import replace
from math import ceil
from numbers import Real
from typing import Any

import numpy as np

from linreg.arrays import Integers
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.likelihood import SomeFit
from linreg.formula.syntax import Call, Chain, Constant, Group
from linreg.selection.validation.folds import is_leave_one_out, picked
from linreg.selection.validation.held_out import evaluated_as
from linreg.sources.source import Chunk

MAX_CASES = 200_000  # more are dealt in small lots, so that the time does not grow with the counts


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
