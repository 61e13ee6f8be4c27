"""The tables of an additive model that go term by term."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg.arrays import Integers
from linreg.errors import fraction, one_of
from linreg.fitting.estimates import Estimates
from linreg.inference.anova.wald_tests import marginal_hypotheses, type_numeral, wald_columns
from linreg.inference.combinations import combine
from linreg.inference.effects.terms import table_by_term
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
    design, terms = fit.design, range(fit.n_parametric_terms)

    def part(term: int, shown: Integers) -> tuple[int, Estimates]:
        """As a model of an intercept and the term's columns. All but `shown` are set to zero."""
        picks = np.zeros((1 + len(columns := design.columns_of([term])), len(fit.assign)))
        picks[1 + columns.searchsorted(shown), shown] = 1.0
        return term, fit.estimates.mapped(picks.dot)

    models = {design.labels[term]: part(term, design.columns_of([term])) for term in terms}
    for label, smooth in zip(fit.labels, fit.smooths, strict=True):
        models[label] = part(fit.assign[smooth.columns.start], np.r_[smooth.columns])
    constant = fit.estimates.coefficients[0] * design.intercept
    interval = one_of("interval", interval or "none", ("none", "confidence"))
    return table_by_term(fit, models, constant, newdata, interval, fraction("level", level), se_fit)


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
    estimates = replace(fit.estimates.mapped(lambda b: b[own]), null_space=fit.estimates.null_space)
    found, rate = combine(estimates), (ratio_rate(fit) or 1.0) if exponentiate else None
    return tidied(
        {"term": fit.names[own]}, found, found.intervals, conf_int, level, rate, adjust, []
    )
