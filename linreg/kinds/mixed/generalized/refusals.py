"""What `glmer` cannot fit: other families, and data whose best estimates are infinite."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, listed, whole_number
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.fitting.generalized.fit import fit_generalized
from linreg.kinds.mixed.terms import RandomTerm

MAX_NODES = 100


def checked_family(family: Family) -> Family:
    if family.name in ("binomial", "poisson"):
        return family
    if family.name == "gaussian":
        advice = "For normal errors, use lmer()."
    elif family.reaches_bounds:
        advice = "For overdispersion, add (1 | row), where `row` is a column that numbers the rows."
    else:
        advice = "For positive measurements, use lmer() on their logarithm."
    raise LinregError(f"glmer() takes family='binomial' or 'poisson'; got {family.name}. {advice}")


def checked_nodes(nAGQ: Any) -> int:
    if (count := whole_number("nAGQ", nAGQ)) > MAX_NODES:
        raise LinregError(f"nAGQ can be at most {MAX_NODES}; got {count}. 25 is nearly exact.")
    return count


def require_one_effect(terms: Sequence[RandomTerm], n_nodes: int) -> None:
    if n_nodes > 1 and sum(term.width for term in terms) > 1:
        raise LinregError(
            f"nAGQ={n_nodes} needs a single random effect, as in (1 | g), but the formula has "
            f"{listed(term.text for term in terms)}. Use nAGQ=1, Laplace's approximation."
        )


def require_varied_responses(data: ModelData, terms: Sequence[RandomTerm], family: Family) -> None:
    """If no group has both outcomes, the likelihood rises with their variance for ever.

    Laplace's approximation hides that, and gives a large variance that means nothing.
    """
    matrix = data.in_memory("glmer").counted()
    y, name = matrix.frame.y, data.spec.formula.response
    if y.min() == y.max() and y[0] in family.bounds:
        raise LinregError(f"{name} is at the same bound in every row, so there is nothing to fit.")
    n_trials = len(y) * np.mean(prior_weights(matrix.frame))
    for term in terms if family.is_binomial else ():
        codes = term.codes(matrix)
        successes, counts = np.bincount(codes, y), np.bincount(codes)
        is_repeated = n_trials >= 2 * term.n_groups
        is_pure = not (successes * (counts - successes)).any()
        if is_pure and is_repeated and term.part.model.intercept:
            raise LinregError(
                f"There is separation by {term.grouping}: no group has both outcomes of {name}, so "
                f"their variance has no finite estimate. Keep one row of each group, and drop "
                f"{term.text}."
            )


def require_no_separation(data: ModelData, family: Family) -> None:
    """The fixed terms separate the rows with the random ones if and only if they do without."""
    if terms := fit_generalized(data, family).separated:
        raise LinregError(
            f"There is separation by {listed(terms)}: some rows are predicted exactly, so the best "
            "estimates are infinite. Drop the term, join its rare levels to others, or leave out "
            "the rows that it predicts with subset=."
        )


def require_overlap_within(term: RandomTerm, matrix: ModelMatrix, means: Floats, nAGQ: int) -> None:
    """For a term whose variance is huge. If no row is misplaced, it has grown without bound.

    Where most groups have one outcome, Laplace's approximation alone can make it so large.
    """
    y, codes = matrix.frame.y, term.codes(matrix)
    if (y != (means > 0.5)).any():
        return
    successes, counts = np.bincount(codes, y), np.bincount(codes)
    if nAGQ > 1 or np.mean(successes * (counts - successes) > 0) > 0.5:
        raise LinregError(
            f"There is separation within the groups of {term.grouping}: given {term.text}, every "
            "row is predicted exactly, so the best estimates are infinite. Drop the predictor "
            "that decides the outcome in each group."
        )
