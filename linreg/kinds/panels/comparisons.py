"""Joint tests: of coefficients picked by a pattern, and of one fit against a larger."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, listed
from linreg.inference.anova.same_rows import require_same_rows
from linreg.inference.anova.tables import formula_text, table_of_tests
from linreg.inference.covariance.nesting import cluster_of_levels
from linreg.inference.distributions import f_tail
from linreg.inference.hypothesis import hypothesis_table
from linreg.inference.wald import require_testable, wald
from linreg.kinds.panels.fit import TwoStageFit
from linreg.labels import matching
from linreg.report.table import Table


def pattern_test(fit: TwoStageFit, keep: Any, drop: Any) -> Table:
    names = fit.names.delete(fit.aliased).tolist()
    kept = names if keep is None else _matching(keep, names)
    dropped = [] if drop is None else _matching(drop, names)
    if not (chosen := [name for name in kept if name not in dropped]):
        raise LinregError(f"No coefficient is left to test. There are: {listed(names, 20)}.")
    # An aliased column is left out, as it is from the table of coefficients.
    rows, null = np.eye(len(fit.names))[fit.names.isin(chosen)], fit.estimates.null_space
    if null is not None:
        rows[:, null.aliased] = -rows @ null.relations
    return hypothesis_table(fit, rows)


def _matching(patterns: Any, names: list[str]) -> list[str]:
    found: set[str] = set()
    for pattern in map(str, np.ravel(patterns)):
        own = [pattern] if pattern in names else matching(pattern, names)
        if not own:
            raise LinregError(
                f"No coefficient matches {pattern!r}. There are: {listed(names, 20)}."
            )
        found.update(own)
    return [name for name in names if name in found]


def nested_table(fits: Sequence[TwoStageFit]) -> Table:
    if not all(require_same_rows([fit.data for fit in fits])):
        raise LinregError("These fits have different weights, so neither is a case of the other.")
    tests = [[np.nan] * 3, *(_test(*pair) for pair in pairwise(fits))]
    df = np.array([fit.df_residual for fit in fits], float)
    f, count, df_of_test = np.transpose(tests)
    columns = {
        "Res.Df": df,
        "RSS": [fit.residual_norm**2 for fit in fits],
        "Df": np.r_[np.nan, -np.diff(df)],
        "F": f,
        "Pr(>F)": f_tail(f, count, df_of_test),
    }
    models = [f"Model {number}: {formula_text(fit)}" for number, fit in enumerate(fits, 1)]
    heading = "\n".join(["Wald tests, each under the covariance of the larger model", "", *models])
    largest = min(fits, key=lambda fit: fit.df_residual)
    return table_of_tests(largest, columns, range(1, len(fits) + 1), heading)


def _test(first: TwoStageFit, second: TwoStageFit) -> list[Any]:
    """F, and its two degrees of freedom."""
    small, large = sorted((first, second), key=lambda fit: -fit.df_residual)
    count, df = small.df_residual - large.df_residual, large.estimates.df
    if not (count and _is_inside(small, large)):
        raise LinregError(
            "Neither fit is a special case of the other: the larger must have every column and "
            "absorbed factor of the smaller, and more. To set them side by side, use compare()."
        )
    if small.sandwich is not None and large.sandwich is None:
        raise LinregError("The test uses the larger fit's covariance. Make that one robust too.")
    if small.n_effects == large.n_effects and len(rows := _restrictions(small, large)) == count:
        return [require_testable(wald(large.estimates, rows), large) / count, count, df]
    if large.sandwich is not None or large.endogenous or small.endogenous:
        raise LinregError(
            "Absorbed effects have no covariance, so they can be tested only by sums of squares: "
            "with no instruments and classical errors. Or write them as factor() before the bar."
        )
    rise = (small.residual_norm**2 - large.residual_norm**2) / large.estimates.scale**2
    return [rise / count, count, df]


def _restrictions(small: TwoStageFit, large: TwoStageFit) -> Floats:
    extra = ~large.table_keys["term"].isin(small.table_keys["term"])
    extra[large.aliased] = False
    return np.eye(len(extra))[extra]


def _is_inside(small: TwoStageFit, large: TwoStageFit) -> bool:
    offsets = [(fit.spec.formula.offsets, fit.spec.options.get("offset")) for fit in (small, large)]
    if not {*large.design.names} >= {*small.design.names} or offsets[0] != offsets[1]:
        return False
    if small.design.groups.keys() <= large.design.groups.keys():
        return True
    coarse, fine = (
        [fit.data.in_memory("anova").frame.codes(label) for label in fit.design.groups]
        for fit in (small, large)
    )
    return all(any(cluster_of_levels(f, c) is not None for f in fine) for c in coarse)
