"""Whether all contrasts within subjects have one variance, and F tests that allow for it if not.

S is the covariance, over subjects, of the p orthonormal contrasts of a term within subjects. The F
test assumes that S is a multiple of the identity. Mauchly's (1940) W tests that. Greenhouse and
Geisser (1959) multiply both degrees of freedom by epsilon = tr(S)^2 / (p tr(S^2)), and Huynh and
Feldt (1976) reduce its bias, here with Lecoutre's (1991) correction.
"""

from collections.abc import Mapping
from functools import reduce
from math import prod

import numpy as np
from scipy.linalg import helmert, svdvals
from scipy.special import chdtrc

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.inference.distributions import f_tail
from linreg.kinds.experiments.stratum import Stratum
from linreg.kinds.experiments.subjects import Subjects


def sphericity_of(
    values: Floats, design: Design, subjects: Subjects, strata: Mapping[str, Stratum]
) -> dict[str, Floats]:
    """W, its p-value, and each epsilon with its p-value, by term. `values` is [X, y].

    A term has them if each subject has each cell equally often, and its stratum is just the
    subjects' contrasts for it.
    """
    factors = {k: codes for k, codes in subjects.conditions.items() if k in design.factors}
    sizes, n = [int(codes.max()) + 1 for codes in factors.values()], subjects.groups.n_groups
    cells = subjects.by(factors)
    if cells.n_groups != n * prod(sizes) or np.ptp(cells.sizes):
        return {}
    order, tests = np.lexsort([*reversed(factors.values()), subjects.groups.codes]), {}
    for stratum in strata.values():
        p, rest = divmod(stratum.df, n)  # each subject has p contrasts in it
        if p < 2 or rest:
            continue
        fit = stratum.sequential
        if not fit.df_residual or not (length := fit.residual[0, 0]):
            continue
        residuals = (values[:, -1] - values[:, fit.kept] @ fit.coefficients[:, 0])[order]
        by_cell = residuals.reshape(n, prod(sizes), -1).sum(axis=2) / np.sqrt(cells.sizes[0])
        for term, effects in fit.by_term().items():
            involved = [label in design.plain_terms[term] for label in factors]
            if p != prod(size - 1 for size, is_in in zip(sizes, involved, strict=True) if is_in):
                continue
            scores = by_cell @ _contrasts(sizes, involved).T / length
            if np.isclose(np.square(scores).sum(), 1):  # they make up the stratum's residuals
                f = np.square(effects / length).mean() * fit.df_residual
                tests[design.labels[term]] = _tests(
                    scores, prod(sizes), f, len(effects), fit.df_residual
                )
    return tests


def _contrasts(sizes: list[int], involved: list[bool]) -> Floats:
    """Orthonormal rows: the interaction of the factors involved, averaged over the others."""
    parts = [
        helmert(size) if is_in else np.full((1, size), size**-0.5)
        for size, is_in in zip(sizes, involved, strict=True)
    ]
    return reduce(np.kron, parts)


def _tests(scores: Floats, n_cells: int, f: float, numdf: int, dendf: int) -> Floats:
    p, eigenvalues = scores.shape[1], svdvals(scores) ** 2
    df = dendf / p  # of S
    gg = eigenvalues.sum() ** 2 / (p * np.square(eigenvalues).sum())
    hf = ((df + 1) * p * gg - 2) / (p * (df - p * gg)) if df > 1 and df > p * gg else np.nan
    p_gg, p_hf = (
        f_tail(f, epsilon * numdf, epsilon * dendf) for epsilon in np.minimum([gg, hf], 1)
    )
    return np.array([*_mauchly(eigenvalues, p, n_cells, df), gg, p_gg, hf, p_hf])


@np.errstate(divide="ignore")
def _mauchly(eigenvalues: Floats, p: int, n_cells: int, df: float) -> tuple[float, float]:
    """W, and its p-value by Box's (1949) expansion. With too few subjects, S is singular."""
    if df < p:
        return np.nan, np.nan
    log_w = np.log(eigenvalues / eigenvalues.mean()).sum()
    rho = 1 - (2 * p**2 + p + 2) / (6 * p * df)
    # R's p-values have the count of cells in the linear term, where Box has p.
    omega = (p + 2) * (p - 1) * (p - 2) * (2 * p**3 + 6 * p**2 + 3 * n_cells + 2) / 288
    first, second = chdtrc(p * (p + 1) / 2 + np.array([-1, 3]), max(-df * rho * log_w, 0))
    return np.exp(log_w), min(first + omega / (df * p * rho) ** 2 * (second - first), 1)
