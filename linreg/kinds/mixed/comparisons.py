"""Likelihood ratio tests: between nested fits, and of a fit's random terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.linalg import orth

from linreg.arrays import crossed, norms
from linreg.errors import LinregError
from linreg.fitting.fitted import REFITTED
from linreg.fitting.likelihood import LikelihoodFit
from linreg.formula.formula import parse_formula
from linreg.inference.anova.nested_fits import require_nested
from linreg.inference.anova.same_rows import in_order_of
from linreg.inference.anova.tables import table_of_tests
from linreg.inference.anova.wald_tests import containing
from linreg.inference.distributions import chi_squared_tail
from linreg.kinds.mixed.fit import MixedFit
from linreg.kinds.mixed.terms import MIXED, RandomTerm
from linreg.report.table import Table

ON_BOUNDARY = (
    "A variance of 0 is on the boundary, so the test of one is conservative: its p-value is up to "
    "about twice too large."
)


def likelihood_ratio_table(given: Sequence[LikelihoodFit]) -> Table:
    """lme4's table, from the smallest fit up. The rows are numbered as the fits were given."""
    order = sorted(range(len(given)), key=lambda i: given[i].n_parameters)
    fits = [given[i] for i in order]
    for small, large in pairwise(fits):
        _require_nested_effects(small, large)
    require_nested(fits)
    notes = [REFITTED] * any(isinstance(fit, MixedFit) and fit.REML for fit in fits)
    notes += [ON_BOUNDARY] * any(_width(a) < _width(b) for a, b in pairwise(fits))
    fits = [fit.by_maximum_likelihood() if isinstance(fit, MixedFit) else fit for fit in fits]
    counts, aic, bic, loglik = np.array([(f.n_parameters, f.aic, f.bic, f.loglik) for f in fits]).T
    statistics, df = (2 * np.diff(loglik, prepend=np.nan)).clip(0), np.diff(counts, prepend=np.nan)
    columns = {"npar": counts, "AIC": aic, "BIC": bic, "logLik": loglik, "-2*log(L)": -2 * loglik}
    columns |= {"Chisq": statistics, "Df": df, "Pr(>Chisq)": chi_squared_tail(statistics, df)}
    numbered = {i + 1: fit for i, fit in zip(order, fits, strict=True)}
    heading = [f"Data: {name}" for name in [fits[0].spec.shown.get("data")] if name]
    heading += ["Models:", *(f"{i}: {fit.spec.formula.text}" for i, fit in numbered.items())]
    notes += [f"Model {i}: {note}" for i, fit in numbered.items() for note in fit.notes]
    texts = {"heading": "\n".join(heading), "footer": "\n".join(notes)}
    return Table.of(columns, list(numbered), style="anova", **texts)  # type: ignore[arg-type]


def _terms(fit: LikelihoodFit) -> tuple[RandomTerm, ...]:
    return fit.terms if isinstance(fit, MixedFit) else ()


def _width(fit: LikelihoodFit) -> int:
    return sum(term.width for term in _terms(fit))


def _require_nested_effects(small: LikelihoodFit, large: LikelihoodFit) -> None:
    for term in _terms(small):
        if not any(_is_within(small, term, large, other) for other in _terms(large)):
            raise LinregError(
                f"The models are not nested: {term.text} is not a special case of any random term "
                f"of {large.spec.formula.text}. Use compare() to weigh them by AIC."
            )


def _is_within(
    small: LikelihoodFit, term: RandomTerm, large: LikelihoodFit, other: RandomTerm
) -> bool:
    """Whether, in each of the other term's groups, its own are combinations of the same columns.

    So (1 | g:f) is within (f | g), as (x | g) is within (scale(x) + z | g).
    """
    if {*term.variables} == {*other.variables} and {*term.names} <= {*other.names}:
        return True
    if term.n_groups < other.n_groups:
        return False
    theirs = in_order_of(small.data, large.data)
    if small.data.held is None or theirs.held is None:
        return {*term.variables} >= {*other.variables} and term.width <= other.width
    mine, outer = small.data.in_memory(""), theirs.in_memory("")
    if len(mine.frame) != len(outer.frame):
        return True  # the check of the rows has the better message
    columns, codes, groups = term.columns(mine), term.codes(mine), other.codes(outer)
    if len(crossed([codes, groups], len(codes))[1]) > term.n_groups:
        return False
    if extra := [name for name in term.variables if name not in other.variables]:
        cells = small.design.groups[term.grouping].cells[list(map(term.variables.index, extra))]
        levels, firsts = crossed(cells[:, codes], len(codes))
        if term.n_groups > other.n_groups and len(firsts) <= other.width:
            columns = np.vstack([columns * (levels == j) for j in range(len(firsts))])
    if term.n_groups * term.width > other.n_groups * len(columns):
        return False
    basis = orth((other.columns(outer) / norms(other.columns(outer), 1).clip(1e-300)[:, None]).T)
    return bool((norms(columns - columns @ basis @ basis.T, 1) <= 1e-7 * norms(columns, 1)).all())


def random_terms_table(fit: MixedFit) -> Table:
    """lmerTest's `ranova`. The fixed effects stay, so REML criteria do compare."""
    terms = sorted(fit.terms, key=lambda term: fit.spec.formula.parts.index(term.part))
    rows: dict[str, tuple[float, float]] = {"<none>": (fit.n_parameters, fit.loglik)}
    for term in terms:
        others = [other.text for other in terms if other is not term]
        for label, simpler in _reductions(term):
            rows[label] = _count_and_loglik(fit, [*others, *simpler])
    counts, loglik = np.array(list(rows.values())).T
    statistics, df = (2 * (fit.loglik - loglik)).clip(0), fit.n_parameters - counts
    statistics[0] = df[0] = np.nan
    columns = {"npar": counts, "logLik": loglik, "AIC": 2 * (counts - loglik), "LRT": statistics}
    columns |= {"Df": df, "Pr(>Chisq)": chi_squared_tail(statistics, df)}
    title = "ANOVA-like table for random-effects: Single term deletions"
    heading = f"{title}\n\nModel:\n{fit.spec.formula.text}"
    return table_of_tests(fit, columns, list(rows), heading, [ON_BOUNDARY, *fit.notes])


def _reductions(term: RandomTerm) -> Iterator[tuple[str, list[str]]]:
    """Without each slope that no interaction contains, or with no slopes without the term."""
    model = term.part.model
    if not model.terms:
        yield term.text, []
    for dropped, relatives in zip(model.terms, containing(model.terms), strict=True):
        if not relatives:
            left = [":".join(own) for own in model.terms if own != dropped]
            columns = " + ".join(["0"] * (bool(left) and not model.intercept) + left) or "1"
            yield f"{':'.join(dropped)} in {term.text}", [f"({columns} | {term.grouping})"]


def _count_and_loglik(fit: MixedFit, random: Sequence[str]) -> tuple[float, float]:
    """With these random terms in place of the fit's, on the same rows."""
    parts = parse_formula(f"~ {' + '.join(['1', *random])}", dialect=MIXED).parts
    if not parts:
        return fit.rank + fit.has_residual_variance, fit.loglik_without_effects()
    source = next(iter(fit.design.parts.values()))
    known = {k: v for own in fit.design.parts.values() for k, v in own.variables.items()}
    designs = {
        part: replace(source, variables=known, intercept=part.model.intercept).with_terms(
            part.model.terms
        )
        for part in parts
    }
    refit = fit.refit(replace(fit.data, design=replace(fit.design, parts=designs)))
    return refit.n_parameters, refit.loglik
