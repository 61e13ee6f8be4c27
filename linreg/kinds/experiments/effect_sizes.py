"""The share of variance that each term explains, as R's effectsize defines it.

The interval inverts the noncentral F distribution (Steiger, 2004).
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.errors import LinregError, fraction, one_of
from linreg.expressions.caller import NOBODY
from linreg.fitting.linear import LinearFit
from linreg.inference.anova.sequential import variance_table
from linreg.inference.anova.types_2_and_3 import marginal_table
from linreg.inference.anova.wald_tests import containing
from linreg.inference.distributions import ratio
from linreg.kinds.experiments.strata_fit import StratifiedFit
from linreg.kinds.experiments.variance_tables import index_of, tested_strata
from linreg.report.table import Table

NUMERALS = {"1": "I", "2": "II", "3": "III"}
COLUMNS = ["eta2", "eta2_partial", "omega2_partial", "cohens_f", "lower", "upper"]
ABOUT_ZERO = "With no intercept, these are shares of the variation about zero, not about the mean."
# Past this the series is slow, and the approximation is good to eight digits.
MAX_EXACT_NONCENTRALITY = 1e6


def effect_sizes(fit: LinearFit, kind: int | str, level: float, alternative: str) -> Table:
    if is_in_cell_means(fit.design):
        fit = replace(fit.refit(fit.spec.updated("~ . + 1", {}, NOBODY)), sandwich=fit.sandwich)
    numeral, plain = _numeral(kind), replace(fit, sandwich=None)
    fit.require_residual_df("effect_sizes")
    table = variance_table(plain) if numeral == "I" else marginal_table(plain, numeral)
    rows = table[["Sum Sq", "Df"]].iloc[:-1].dropna().drop(index="(Intercept)", errors="ignore")
    squares, df = rows.to_numpy().T * (np.nan if fit.is_constant else 1.0)
    error = fit.deviance, fit.df_residual
    total, others = squares.sum() + fit.deviance, (fit.nobs - df) * fit.dispersion
    values = _sizes(squares, df, *error, total, others, level, alternative)
    notes = [*fit.notes, "The limits assume errors of one variance." * (fit.sandwich is not None)]
    notes.append(ABOUT_ZERO * (not fit.design.intercept))
    return _table(values, rows.index, numeral, level, alternative, notes)


def strata_effect_sizes(
    fit: StratifiedFit, kind: int | str, level: float, alternative: str
) -> Table:
    """Each term against the residuals of its stratum. Omega also counts the subjects' variance."""
    if (numeral := _numeral(kind)) == "III":
        raise LinregError("With Error(), type is 1 or 2. In a balanced design the three agree.")
    design, around = fit.first.design, containing(fit.first.design.plain_terms)
    keys, rows, errors, total = [], [], [], 0.0
    for name, stratum in tested_strata(fit).items():
        decomposition = stratum.sequential
        rss, df = float(decomposition.residual[0, 0] ** 2), decomposition.df_residual
        total += rss
        if df:
            errors.append((rss, df))
        for term, effects in decomposition.by_term().items():
            if numeral == "II":
                others = [other for other in fit.first.all_terms if other not in around[term]]
                effects = stratum.effects_after(term, others)
            total += (squares := float(np.square(effects).sum()))
            if df and len(effects):
                subjects_rss, subjects_df = errors[0]
                rest = rss * (len(errors) > 1) + subjects_rss * (1 + 1 / subjects_df)
                keys.append((name, design.labels[term]))
                rows.append((squares, len(effects), rss, df, rest))
    squares_of, df_of, rss_of, df_residual, rest_of = np.reshape(rows, (-1, 5)).T
    values = _sizes(squares_of, df_of, rss_of, df_residual, total, rest_of, level, alternative)
    notes = [*fit.notes, ABOUT_ZERO * (not design.intercept)]
    index = index_of(keys, ["stratum", "term"])
    return _table(values, index, numeral, level, alternative, notes)


def is_in_cell_means(design: Design) -> bool:
    """Whether, as in `y ~ 0 + g`, a factor stands in for the intercept.

    Its sum of squares would then include the grand mean, and depend on where the scale's zero is.
    """
    has_factor = any(design.factors.keys() >= set(term) for term in design.plain_terms)
    return has_factor and not design.intercept


def _numeral(kind: int | str) -> str:
    if (numeral := NUMERALS.get(str(kind), str(kind).upper())) not in NUMERALS.values():
        raise LinregError(f"type must be 1, 2 or 3; got {kind!r}.")
    return numeral


def _sizes(
    squares: Floats,
    df: Floats,
    rss: Floats | float,
    df_residual: Floats | float,
    total: float,
    others: Floats,
    level: float,
    alternative: str,
) -> Floats:
    """Omega is what a term explains beyond chance, as a share of its own squares and `others`."""
    is_two_sided = one_of("alternative", alternative, ("greater", "two.sided")) == "two.sided"
    tail = (1 - fraction("level", level)) / (1 + is_two_sided)
    chance = df * rss / df_residual
    tests = list(np.broadcast(ratio(squares, chance), df, df_residual))

    def limit(below: float) -> Floats:
        shifts = np.array([_noncentrality(f, numdf, dendf, below) for f, numdf, dendf in tests])
        return 1 / (1 + ratio(df_residual, shifts))

    columns = [
        ratio(squares, total),
        ratio(squares, squares + rss),
        ratio(squares - chance, squares + others).clip(0),
        np.sqrt(ratio(squares, rss)),
        limit(1 - tail),
        limit(tail) if is_two_sided else np.ones(len(squares)),
    ]
    return np.column_stack(columns)


def _table(
    values: Floats, index: pd.Index, numeral: str, level: float, alternative: str, notes: list[str]
) -> Table:
    sides = "one-sided " * (alternative.casefold() == "greater")
    notes = [f"lower and upper: a {sides}{100 * level:g}% interval for eta2_partial.", *notes]
    heading = f"Effect sizes (Type {numeral} sums of squares)\n"
    footer = "\n".join(filter(None, notes))
    return Table.of(values, index, COLUMNS, heading=heading, footer=footer, style="anova", digits=4)


def _noncentrality(f: float, numdf: float, dendf: float, below: float) -> float:
    """The noncentrality at which F falls below `f` with probability `below`, or else 0."""
    from scipy.optimize import brentq

    if not np.isfinite(f):
        return f

    def excess(candidate: float) -> float:
        return _noncentral_f(f, numdf, dendf, candidate) - below

    if excess(0.0) <= 0:
        return 0.0
    low, high = 0.0, max(f * numdf, 1.0)
    while excess(high) > 0:
        low, high = high, 2 * high
    return float(brentq(excess, low, high, rtol=1e-12))


def _noncentral_f(f: float, numdf: float, dendf: float, shift: float) -> float:
    if shift > MAX_EXACT_NONCENTRALITY:  # Patnaik's (1949) F, with two moments matched
        mean = numdf + shift
        return float(special.fdtr(mean * (mean / (mean + shift)), dendf, f * numdf / mean))
    probability = special.ncfdtr(numdf, dendf, shift, f)
    return float(f * numdf > shift if np.isnan(probability) else probability)  # NaN far in a tail
