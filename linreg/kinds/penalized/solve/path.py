"""Coefficients along a sequence of lambdas."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.kinds.penalized.solve.problem import PathProblem
from linreg.threads import one_thread

N_LAMBDAS = 100
MIN_LAMBDAS = 5
MAX_EXPLAINED = 0.999
INFINITE_LAMBDA = 1e36  # stands for an infinite lambda


@dataclass(frozen=True, eq=False)
class Path:
    lambdas: Floats  # falling
    coefficients: Floats  # a row for each lambda, in the data's units, with the intercept first
    explained: Floats  # the share of the null deviance

    def interpolated(self, lambdas: Floats) -> Floats:
        """glmnet's values between its lambdas: on a straight line, and level past the ends."""
        places = np.interp(-lambdas, -self.lambdas, np.arange(len(self.lambdas)))
        above, share = places.astype(int), places[:, None] % 1
        below = np.minimum(above + 1, len(self.lambdas) - 1)
        used = np.flatnonzero(self.coefficients.any(axis=0))  # few, in a wide lasso
        values, result = (
            self.coefficients[:, used],
            np.zeros((len(places), len(self.coefficients.T))),
        )
        result[:, used] = (1 - share) * values[above] + share * values[below]
        return result


def path_of(problem: PathProblem, lambdas: Floats | None = None) -> Path:
    """At falling `lambdas`, or at glmnet's own, which end once the fit stops improving.

    The first of glmnet's own stands for the null model, even in ridge, which never reaches it.
    """
    with one_thread(problem.x.size):
        if own := lambdas is None:
            least = 1e-2 if problem.n_rows < problem.x.shape[1] else 1e-4
            scaled = problem.largest_lambda * np.geomspace(1, least, N_LAMBDAS)
            scaled = scaled if problem.largest_lambda else scaled[:1]
            lambdas, scaled = scaled * problem.unit, np.append(INFINITE_LAMBDA, scaled[1:])
        else:
            scaled = np.minimum(lambdas / problem.unit, INFINITE_LAMBDA)
        intercepts, slopes, explained = [], [], []
        for point in problem.solutions(scaled):
            intercepts.append(point.intercept)
            slopes.append(point.slopes)
            explained.append(1 - point.deviance / (problem.null.deviance or np.nan))
            may_end = own and len(explained) >= MIN_LAMBDAS
            if may_end and (explained[-1] > MAX_EXPLAINED or problem.has_levelled(explained)):
                break
    coefficients = problem.scaling.in_own_units(np.array(intercepts), np.array(slopes))
    coefficients *= problem.unit
    return Path(lambdas[: len(explained)], coefficients, np.array(explained))


def solved_at(problem: PathProblem, lambdas: Floats) -> Floats:
    """Coefficients at lambdas in any order. Solving again at each one polishes its last digits."""
    falling, places = np.unique(-lambdas, return_inverse=True)
    return path_of(problem, np.repeat(-falling, 3)).coefficients[2::3][places]
