"""R's `anova` of several fits: each is tested against the one before."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.inference.anova.nesting import is_nested, wald_between
from linreg.inference.anova.same_rows import in_order_of, require_same_rows
from linreg.inference.anova.tables import deviance_test, formula_text, table_of_tests, wald_test
from linreg.inference.covariance.sandwich import as_robust_as
from linreg.inference.wald import require_testable
from linreg.report.table import Table


def comparison_table(fits: Sequence[Fit], test: str | None = None) -> Table:
    _require_nested(fits)
    return table_of_nested(fits, test)


def table_of_nested(fits: Sequence[Fit], test: str | None = None) -> Table:
    """Of fits that are known to be nested, on the same rows and weights."""
    df_residual, deviances = np.array([(fit.df_residual, fit.deviance) for fit in fits]).T
    df, drops = -np.diff(df_residual, prepend=np.nan), -np.diff(deviances, prepend=np.nan)
    largest = max(fits, key=lambda fit: fit.rank)
    if (pattern := _robust_one(fits)) is not None:
        statistics = [np.nan, *(_robust_statistic(a, b, pattern) for a, b in _pairs(fits))]
        largest = largest if largest.sandwich else as_robust_as(largest, pattern)
        title = "Wald test"
        columns = {"Res.Df": df_residual, "Df": df} | wald_test(largest, statistics, df)
    elif not largest.has_normal_errors:
        title = "Analysis of Deviance Table"
        columns = {"Resid. Df": df_residual, "Resid. Dev": deviances, "Df": df, "Deviance": drops}
        columns |= deviance_test(largest, drops, df, test)
    else:
        title = "Analysis of Variance Table"
        columns = {"Res.Df": df_residual, "RSS": deviances, "Df": df, "Sum of Sq": drops}
        columns |= deviance_test(largest, drops, df, test)
    numbered, room = list(enumerate(fits, 1)), len(str(len(fits)))
    models = "\n".join(f"Model {i:{room}}: {formula_text(fit)}" for i, fit in numbered)
    notes = tuple(f"Model {i}: {note}" for i, fit in numbered for note in fit.notes)
    rows = range(1, len(fits) + 1)
    return table_of_tests(replace(largest, notes=notes), columns, rows, f"{title}\n\n{models}")


def _robust_statistic(small: Fit, large: Fit, pattern: Fit) -> float:
    large = large if large.sandwich else as_robust_as(large, pattern)
    return require_testable(wald_between(small, large), large)


def _pairs(fits: Sequence[Fit]) -> list[list[Fit]]:
    """Each fit with the next, the smaller first."""
    return [sorted(pair, key=lambda fit: fit.rank) for pair in pairwise(fits)]


def _require_nested(fits: Sequence[Fit]) -> None:
    if len(kinds := list(dict.fromkeys(fit.kind for fit in fits))) > 1:
        raise LinregError(
            f"One model is a {kinds[0]} and another a {kinds[1]}, so they are not nested. "
            "Use compare() to see them side by side."
        )
    if not all(require_same_rows([in_order_of(fits[0].data, fit.data) for fit in fits])):
        raise LinregError("The models have different weights. Fit them with the same weights=.")
    for number, (small, large) in enumerate(_pairs(fits), 1):
        if not is_nested(small, large):
            offsets = ", offsets included" if small.has_offset or large.has_offset else ""
            raise LinregError(
                f"Models {number} and {number + 1} are not nested: {small.spec.formula.text} is "
                f"not a special case of {large.spec.formula.text}{offsets}. Use compare() to weigh "
                "them by AIC or cross-validation."
            )


def _robust_one(fits: Sequence[Fit]) -> Fit | None:
    """A fit whose kind of covariance serves for all, if any has a sandwich."""
    kinds = {fit.sandwich.description: fit for fit in fits if fit.sandwich is not None}
    if len(kinds) > 1:
        raise LinregError(
            f"The fits have different robust covariances: {'; '.join(kinds)}. Use one."
        )
    return next(iter(kinds.values()), None)
