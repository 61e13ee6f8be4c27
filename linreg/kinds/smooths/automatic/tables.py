"""The tables of an additive model that go term by term."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, fraction, one_of
from linreg.inference.anova.wald_tests import marginal_hypotheses, type_numeral, wald_columns
from linreg.inference.combinations import combine
from linreg.inference.tidy import ratio_rate, tidied
from linreg.inference.wald import term_rows
from linreg.kinds.smooths.automatic.fit import GamFit
from linreg.kinds.smooths.automatic.printouts import GamTerms, heading, smooth_table
from linreg.report.table import Table


def term_table(fit: GamFit, kind: int | str | None) -> GamTerms:
    """With no `kind`, each parametric term is tested as it is coded, as in mgcv."""
    terms, tested = range(fit.n_parametric_terms), fit
    if kind is None:
        hypotheses = [term_rows(fit, [term]) for term in terms]
    else:
        tested, hypotheses = marginal_hypotheses(fit, type_numeral(kind))
    statistic, df, *_, p = wald_columns(tested.estimates, hypotheses[: len(terms)]).values()
    smooths = smooth_table(fit)
    values = np.vstack([np.column_stack([df, df, statistic, p]), smooths])
    labels = [*fit.design.labels[: len(terms)], *smooths.index]
    table: Any = GamTerms.of(values, labels, smooths.columns, footer="\n".join(fit.notes))
    table.__dict__.update(heading="\n".join(heading(fit)), n_parametric=len(terms))
    return table


def term_predictions(
    fit: GamFit,
    newdata: Any,
    interval: str | None = None,
    level: float = 0.95,
    se_fit: bool = False,
) -> Any:
    """As in mgcv, the parametric terms are not centred, and the constant is the intercept."""
    interval = one_of("interval", interval or "none", ("none", "confidence"))
    parts = ["fit", *["lwr", "upr"] * (interval != "none"), *["se_fit"] * se_fit]
    terms, level = range(fit.n_parametric_terms), fraction("level", level)
    labels = [*fit.design.labels[: len(terms)], *fit.labels]
    places: list[Any] = [
        *(fit.design.columns_of([t]) for t in terms),
        *(s.columns for s in fit.smooths),
    ]
    if not labels:
        raise LinregError("The model has no terms but the intercept.")

    def predict(matrix: ModelMatrix) -> Floats:
        table, X = np.empty((len(parts), len(labels), len(matrix.frame))), matrix.whole()
        for j, own in enumerate(places):
            estimates = fit.estimates.mapped(lambda b, own=own: b[own])  # type: ignore[misc]
            found = combine(estimates, X[:, own])
            bounds = found.intervals(level).T if "lwr" in parts else ()
            table[:, j] = [found.values, *bounds, *[found.errors] * se_fit]
        return table.reshape(len(parts) * len(labels), len(X)).T

    layout: Any = pd.MultiIndex.from_product([parts, labels]) if parts[1:] else labels
    table = fit.data.predicted(newdata, predict, layout)
    if isinstance(table, pd.DataFrame):
        table.attrs["constant"] = float(fit.estimates.coefficients[0] * fit.design.intercept)
    return table


def tidy(
    fit: GamFit,
    parametric: bool,
    conf_int: bool,
    level: float,
    exponentiate: bool = False,
    adjust: str | None = None,
) -> Table:
    if not parametric:
        table = smooth_table(fit).reset_index()
        return Table.of(
            table.set_axis(["term", "edf", "ref.df", "statistic", "p.value"], axis=1), style="frame"
        )
    own = slice(fit.n_parametric)
    estimates = replace(
        fit.estimates, coefficients=fit.estimates.coefficients[own], root=fit.estimates.root[own]
    )
    found, rate = combine(estimates), (ratio_rate(fit) or 1.0) if exponentiate else None
    return tidied(
        {"term": fit.names[own]}, found, found.intervals, conf_int, level, rate, adjust, []
    )
