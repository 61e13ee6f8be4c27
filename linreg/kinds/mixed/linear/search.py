"""Find the variances at which the criterion is least.

Far from the optimum, the steps are Fisher's scoring in the variances, which is exact for balanced
data. Near it they are Newton's, in a root of each Psi, so that a variance of 0 or a correlation of
1 is an ordinary point and not a bound. The root is taken along the eigenvectors of Psi, from the
largest down, which keeps it well conditioned where Psi is singular.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from linreg.arrays import Floats
from linreg.kinds.mixed.linear.alignment import aligned, is_lopsided
from linreg.kinds.mixed.linear.derivatives import Derivatives, in_psi
from linreg.kinds.mixed.linear.problem import Problem, symmetric_basis
from linreg.kinds.mixed.linear.solution import ProfiledSolution

TOLERANCE = 1e-13  # for each row, of Newton's decrement, which is twice the fall that is left
NEAR = 0.05  # the decrement below which scoring gives way to Newton's method
SAME_BASIN = 0.25  # a rise in the criterion above a minimum, from which a search would fall to it
CONCAVE = 1e-6  # an eigenvalue of the scaled Hessian that is this far below 0 marks a saddle
MAX_STEPS = 200
MAX_HALVINGS = 30
MAX_EXACT_EFFECTS = 300  # with more crossed effects, the first steps use the average information
MAX_AVERAGE_STEPS = 12
LARGE_TOLERANCE = 1e-7  # with them, each variance is then within 0.0003 of a standard error
FLAT = 1e-10  # an eigenvalue of the Hessian, when its diagonal is 1
NEGLIGIBLE = 1e-6  # a relative standard deviation that is taken to be 0
WELL_DETERMINED = 2.0  # standard errors between each variance and 0
FEW_GROUPS = 12
FEW_ROWS = 4  # for each random effect
VERY_FEW_ROWS = 2.5  # with which about 3% of simulated fits have several minima
MAX_GROUPS_TO_RESTART = 30


class Point:
    """A solution, with the criterion's gradient and Hessian in the entries of its roots.

    Each root is written axes @ T, where T is lower triangular, and is diagonal at this point. The
    chain rule takes the derivatives in Psi to T: `jacobian` is Psi's first derivative in T, and
    `bend` is what its second derivative adds.
    """

    def __init__(self, solution: ProfiledSolution, exact: bool = True) -> None:
        self.solution, self.slopes = solution, Derivatives(solution, exact)
        self.axes = [np.linalg.svd(root)[:2] for root in solution.roots]
        size, gradient = self.slopes.size, self.slopes.gradient
        self.gradients: list[Floats] = []  # twice the derivative in each Psi, as a matrix
        self.jacobian, bend = np.zeros((size, size)), np.zeros((size, size))
        for (axes, sizes), place in zip(self.axes, solution.problem.places, strict=True):
            rows, columns, _ = symmetric_basis(len(sizes))
            left, right = axes[:, rows], axes[:, columns] * sizes[columns]
            self.jacobian[place, place] = left[rows] * right[columns] + left[columns] * right[rows]
            self.gradients.append(in_psi(gradient[place]))
            on_axes = axes.T @ self.gradients[-1] @ axes
            bend[place, place] = on_axes[rows][:, rows] * (columns[:, None] == columns)
        self.gradient = self.jacobian.T @ gradient
        self.hessian = self.jacobian.T @ self.slopes.hessian @ self.jacobian + bend

    @cached_property
    def curvatures(self) -> tuple[Floats, Floats]:
        return scaled_eigen(self.hessian)

    @cached_property
    def covariance(self) -> Floats:
        """Of the estimates of Psi's entries. As in lmerTest, a flat direction has none."""
        values, vectors = self.curvatures
        root = self.jacobian @ vectors[:, values > FLAT] / np.sqrt(values[values > FLAT])
        return 2 * root @ root.T

    def newton_step(self) -> Floats:
        values, vectors = self.curvatures
        return -vectors @ (vectors.T @ self.gradient / np.maximum(np.abs(values), FLAT))

    def at(self, roots: Sequence[Floats]) -> ProfiledSolution:
        return ProfiledSolution(self.solution.problem, roots, self.solution.restricted)

    def moved(self, step: Floats) -> ProfiledSolution:
        roots = []
        for (axes, sizes), place in zip(self.axes, self.solution.problem.places, strict=True):
            lower = np.diag(sizes)
            lower[symmetric_basis(len(sizes))[:2]] += step[place]
            roots.append(axes @ lower)
        return self.at(roots)

    def scored(self) -> ProfiledSolution | None:
        """After a scoring step in sigma^2 and sigma^2 Psi. A variance below 0 only shrinks."""
        slopes, df = self.slopes, self.solution.df
        with_sigma = slopes.traces if slopes.exact else df * slopes.shares
        step = -generalized_inverse(slopes.expected) @ slopes.gradient
        if (growth := 1 - with_sigma @ step / df) <= 0:  # of sigma^2
            return None
        roots = []
        for root, place in zip(self.solution.roots, self.solution.problem.places, strict=True):
            change = symmetric_basis(len(root))[2].T @ step[place] / growth
            if not slopes.exact:  # this makes it Fisher's step where the data are balanced
                expected, observed = in_psi(slopes.traces[place]), in_psi(with_sigma[place])
                change = change @ observed @ generalized_inverse(expected)
                change = (change + change.T) / 2
            values, vectors = np.linalg.eigh(root @ root.T + change)
            shrunk = np.square(root.T @ vectors).sum(axis=0) / (100 if slopes.exact else 5)
            roots.append(vectors * np.sqrt(np.where(values > 0, values, shrunk)))
        return self.at(roots)

    def is_close_to(self, other: ProfiledSolution) -> bool:
        """Of a minimum: whether a solution is just above it, and near it by its information."""
        pairs = zip(other.roots, self.solution.roots, strict=True)
        apart = np.concatenate([(a @ a.T - b @ b.T)[symmetric_basis(len(a))[:2]] for a, b in pairs])
        rise = other.criterion - self.solution.criterion
        return -1e-8 < rise < SAME_BASIN and apart @ self.slopes.expected @ apart < SAME_BASIN

    def is_doubtful(self) -> bool:
        """Whether there may be other minima: a variance is 0, or is near 0 on very little data."""
        problem = self.solution.problem
        for own, (axes, sizes), place in zip(problem.terms, self.axes, problem.places, strict=True):
            least, n_groups = own.basis @ axes[:, -1] @ axes[:, -1], own.term.n_groups
            error = np.sqrt(abs(least @ self.covariance[place, place] @ least))
            is_thin = n_groups <= FEW_GROUPS or problem.rows_per_effect < FEW_ROWS
            is_near = sizes[-1] ** 2 <= is_thin * WELL_DETERMINED * error + NEGLIGIBLE
            if is_near and n_groups <= MAX_GROUPS_TO_RESTART:
                return True
        return False


def scaled_eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Of a symmetric matrix scaled to a unit diagonal; the vectors are scaled back."""
    scales = np.sqrt(np.abs(matrix.diagonal()))
    scales[scales == 0] = 1.0
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    return values, vectors / scales[:, None]


def generalized_inverse(information: Floats) -> Floats:
    values, vectors = scaled_eigen(information)
    kept = vectors[:, values > FLAT]
    return kept / values[values > FLAT] @ kept.T


def optimum(
    problem: Problem, restricted: bool, start: Sequence[Floats] | None = None
) -> tuple[Point, bool]:
    """The best point, and whether the search converged. Its problem may be an `aligned` one."""
    start = start or _first_roots(problem)
    best, converged = _descend(ProfiledSolution(problem, start, restricted), scoring=True)
    if problem.n_crossed <= MAX_EXACT_EFFECTS and best.is_doubtful():
        # Scoring takes a third of the steps, but may leap over a narrow valley that Newton's finds.
        methods = (False, True) if problem.rows_per_effect < VERY_FEW_ROWS else (True,)
        for scoring, roots in product(methods, _other_starts(best)):
            point, reached = _descend(best.at(roots), scoring, known=best)
            if point.solution.criterion < best.solution.criterion - 1e-8:
                best, converged = point, reached
    # As sigma nears 0, the same variances in another form may have no criterion, through rounding.
    if is_lopsided(best.solution) and (turned := aligned(best.solution)).criterion < np.inf:
        best, converged = _descend(turned, scoring=True)
    if any(0 < size < NEGLIGIBLE for _, sizes in best.axes for size in sizes):
        roots = [axes * np.where(sizes < NEGLIGIBLE, 0.0, sizes) for axes, sizes in best.axes]
        if (on_boundary := best.at(roots)).criterion < np.inf:
            best = Point(on_boundary)
    return best, converged


def _first_roots(problem: Problem) -> list[Floats]:
    """Where a step is costly, it pays to start from moment estimates."""
    is_large = problem.n_crossed > MAX_EXACT_EFFECTS
    sizes = _by_moments(problem) if is_large else [problem.start] * len(problem.terms)
    return [size * np.eye(own.width) for size, own in zip(sizes, problem.terms, strict=True)]


def _by_moments(problem: Problem) -> list[float]:
    """Each term's relative standard deviation, from y's sums of squares.

    Within the first tier's groups, a crossed effect whose column has the squared length l explains
    sigma^2 (1 + l Psi) on average. What is left between those groups goes to the tiers.
    """
    lengths, with_y = problem.within.diagonal(), problem.within[-1]
    is_seen, n_first, total = lengths > 1e-6, problem.dense.shape[1], with_y[-1]
    explained = is_seen * with_y**2 / np.where(is_seen, lengths, 1.0)
    df = problem.n_rows - n_first - is_seen.sum()
    variance = max(total - explained[: problem.n_crossed].sum(), total / 100) / max(df, 1)
    excess = explained / variance - is_seen
    crossed = [excess[own.place].sum() / (lengths[own.place].sum() + 1) for own in problem.crossed]
    between = (problem.dense[-1:] ** 2).sum() / variance - n_first * (1 + sum(crossed))
    nested = [between / problem.n_rows / len(problem.shared)] * (len(problem.terms) - len(crossed))
    return np.sqrt(np.maximum([*nested, *crossed], 0.01)).tolist()


def _other_starts(found: Point) -> Iterator[Sequence[Floats]]:
    """Small and large variances; each term's near 0; and nearly singular ones, turned about."""
    problem, best = found.solution.problem, found.solution.roots
    size = 3 * problem.start + 3
    large = [size * np.eye(own.width) for own in problem.terms]
    yield [0.05 * np.eye(own.width) for own in problem.terms]
    yield large
    for t, root in enumerate(best):
        tiny = 0.01 * np.eye(len(root))
        if len(best) > 1:
            yield [*large[:t], tiny, *large[t + 1 :]]
        # Where Psi is 0 its axes are arbitrary, so there they are those of the gradient.
        *others, first = np.linalg.eigh(root @ root.T - found.gradients[t])[1].T
        reach = max(found.axes[t][1][0], size)
        for other in others:
            for direction in (other, first + other, first - other):
                yield [*best[:t], reach * (np.outer(direction, direction) + tiny), *best[t + 1 :]]


def _descend(
    solution: ProfiledSolution, scoring: bool, known: Point | None = None
) -> tuple[Point, bool]:
    """To a local minimum. It stops early if it is heading for the one that is `known`."""
    is_small, decrement = solution.problem.n_crossed <= MAX_EXACT_EFFECTS, np.inf
    for count in range(MAX_STEPS):
        if known and known.is_close_to(solution):
            return known, True
        # The exact information is wanted at the last step alone, unless it is cheap.
        exact = is_small or decrement < LARGE_TOLERANCE or count >= MAX_AVERAGE_STEPS
        point, level = Point(solution, exact), solution.criterion
        step = point.newton_step()
        decrement = float(-point.gradient @ step)
        is_done = decrement < (TOLERANCE * solution.df if is_small else LARGE_TOLERANCE)
        if is_done and not exact:
            continue
        if is_done:
            values, vectors = point.curvatures
            if values[0] > -CONCAVE:
                return point, True
            step = vectors[:, 0]  # out of a saddle, since a root of 0 is always stationary
        trial = None
        if scoring and (decrement > NEAR or not exact):
            trial = point.scored()
            scoring = trial is not None and trial.criterion < level - min(decrement, 1) / 10
        if trial is None or not scoring:
            trial = _line_search(point, step)
        if trial is None:
            return point if exact else Point(solution), decrement < 1e-4
        solution = trial
        del point  # its matrices are as large as those of the next
    return Point(solution), False


def _line_search(point: Point, step: Floats) -> ProfiledSolution | None:
    """By halving, until the fall is sufficient (Armijo 1966) or is lost in rounding."""
    level = point.solution.criterion
    reach = max(1.0, *(sizes[0] for _, sizes in point.axes))
    step = step * min(1.0, reach / np.abs(step).max())
    rounding = 1e-15 * (abs(level) + point.solution.df)
    for _ in range(MAX_HALVINGS):
        trial, slope = point.moved(step), point.gradient @ step
        if trial.criterion <= level + slope / 1e4 + rounding:
            return trial
        if -TOLERANCE * point.solution.df < slope < -rounding:
            break
        step = step / 2
    return None
