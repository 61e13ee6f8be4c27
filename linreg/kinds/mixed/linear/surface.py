"""The deviance of a linear mixed model at any coefficient, variances and sigma, for profiles.

    -2 log L = log det V + n log(2 pi sigma^2) + (rss + |c|^2) / sigma^2

Here c is the coefficients' distance from their best at these variances, in their own metric. At
most one coefficient is held. The others make c as short as it can be, and so need no search.
"""

from collections.abc import Sequence

import numpy as np

from linreg.arrays import Floats, norms
from linreg.kinds.mixed.linear.derivatives import Derivatives, in_psi
from linreg.kinds.mixed.linear.solution import ProfiledSolution
from linreg.kinds.mixed.profile import Surface, entries_of, triangles
from linreg.kinds.mixed.terms import RandomTerm


def surface_around(
    best: ProfiledSolution, terms: Sequence[RandomTerm], placing: Floats, coefficient: int | None
) -> Surface:
    """`placing` puts the columns that are not aliased among all. The last of x scales sigma."""
    problem, sigma, origin = best.problem, best.sigma, placing @ best.coefficients
    held = placing[[] if coefficient is None else [coefficient]]
    unit = sigma * norms(held @ best.inverse, axis=1)
    p, order = len(held), [[own.term for own in problem.terms].index(term) for term in terms]
    axes, sizes = zip(*(np.linalg.svd(best.roots[t])[:2] for t in order), strict=True)
    frames = [own * size.clip(1) for own, size in zip(axes, sizes, strict=True)]

    def deviance(x: Floats) -> tuple[float, Floats]:
        lowers, ratio = triangles(x[p:-1], frames), x[-1]
        roots = [frame @ lower / ratio for frame, lower in zip(frames, lowers, strict=True)]
        at = ProfiledSolution(problem, [roots[t] for t in np.argsort(order)], restricted=False)
        if not np.isfinite(at.criterion):
            return np.inf, np.zeros_like(x)
        apart = held @ (at.coefficients - best.coefficients) / unit - x[:p]
        along, variance = held @ at.inverse / unit[:, None], (sigma * ratio) ** 2
        pull = apart / np.square(along).sum(axis=1)
        scaled = np.append(pull @ along, at.residual_norm) / np.sqrt(variance)
        residuals = at.directions[:, problem.n_crossed :] @ scaled[:, None]
        slopes = Derivatives(at, exact=False)
        gradient = slopes.traces - slopes.forms(residuals, with_pairs=False)[0][:, 0, 0]
        in_lowers = []
        for t, frame, root in zip(order, frames, roots, strict=True):
            in_lowers.append(frame.T @ in_psi(gradient[problem.places[t]]) @ root / ratio)
        in_roots, squares = entries_of(in_lowers), scaled @ scaled
        in_ratio = (2 * (at.df - squares) - in_roots @ x[p:-1]) / ratio
        value = at.log_det + at.df * np.log(2 * np.pi * variance) + squares
        return value, np.concatenate([-2 * pull / variance, in_roots, [in_ratio]])

    optimum = np.r_[np.zeros(p), entries_of([np.diag(size.clip(max=1)) for size in sizes]), 1.0]
    in_units = [sigma * problem.terms[t].inverse @ f for t, f in zip(order, frames, strict=True)]
    basis = placing @ held.T * unit
    return Surface(deviance, optimum, origin, basis, [*in_units, np.array([[sigma]])])
