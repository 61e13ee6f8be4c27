"""Fit several responses on the same columns, which are factorized once."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from linreg.arrays import EPSILON, Floats, norms
from linreg.design.design import Design
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.design.variables import Numeric
from linreg.errors import LinregError, listed, nearest_or_all
from linreg.fitting.fit import NO_RESIDUAL_DF, solved
from linreg.fitting.linear import LinearFit, fit_linear, fit_on_triangle, triangle_of_target
from linreg.fitting.shared_rounding import with_shared_rounding
from linreg.formula.formula import Formula
from linreg.formula.syntax import Call, Constant, Node
from linreg.kinds.experiments.stratum import Decomposition, Stratum
from linreg.kinds.experiments.trapezoid import Trapezoid
from linreg.labels import told_apart
from linreg.solve.least_squares import column_noise
from linreg.solve.triangle import Triangle
from linreg.threads import one_thread

# Up to this many, or twice the model's columns, the whole triangle of [1, X, Y] is quickest.
FEW_RESPONSES = 64
BLOCK_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class MultivariateFit:
    first: LinearFit  # of the first response. It answers for the rows, the rank and (X'WX)^-1
    decomposition: Decomposition
    triangle: Floats | None  # of [1, X, Y], if the responses are few
    notes: tuple[str, ...] = ()

    @property
    def data(self) -> ModelData:
        return self.first.data

    @cached_property
    def responses(self) -> list[str]:
        return response_names(self.data)

    @cached_property
    def coefficients(self) -> Floats:
        """A column for each response, with zeros where aliased."""
        return self.first.solution.padded(self.decomposition.coefficients)

    @property
    def reported(self) -> Floats:
        """The coefficients as R gives them: NaN where aliased."""
        return self.first.solution.padded(self.decomposition.coefficients, np.nan)

    @property
    def residual_norms(self) -> Floats:
        return self.decomposition.residual[0] * bool(self.first.df_residual)

    @property
    def scales(self) -> Floats:
        return self.residual_norms / np.sqrt(self.first.df_residual or np.nan)

    @cached_property
    def stratum(self) -> Stratum:
        """With the responses' cross-products, which only the multivariate verbs need."""
        triangle = self.data.triangle(_whole_triangle) if self.triangle is None else self.triangle
        return single_stratum(self.first, triangle)

    def only(self, name: str) -> LinearFit:
        """The fit of one response, on the rows that are complete in all of them."""
        if name not in self.responses:
            hint = nearest_or_all(name, self.responses)
            raise LinregError(f"There is no response named {name!r}.{hint}")
        data, j = self.data, self.responses.index(name)
        spec, whole = data.spec, data.spec.formula.response
        assert whole is not None
        parts = _parts(data)
        response = parts[j] if parts else Call("[", [whole, Constant(j + 1.0)])
        complete_in = spec.complete_in + (whole,) * (whole.text in data.tally.missing)
        data = replace(
            data,
            spec=spec.with_formula(_with_response(spec.formula, response), complete_in),
            design=replace(data.design, response=Numeric(response.text)),
            held=data.held and replace(data.held, y=np.ascontiguousarray(data.held.y[:, j])),
        )
        total = data.reduce(lambda matrix: float(np.abs(matrix.frame.y).sum()))
        tally = replace(data.tally, total_response=total)
        called = "aov" if spec.called else ""
        data = replace(data, tally=tally, spec=replace(data.spec, called=called))
        return fit_linear(data, self.first.tol)


def fit_least_squares(spec: Specification | ModelData, tol: float) -> LinearFit | MultivariateFit:
    """Of one response or of several, which only the data can tell."""
    data, found = read(spec, _summary_of)
    assert found is not None  # some row has weight
    if isinstance(found, Triangle) and response_count(data.design) == 1:
        return fit_on_triangle(with_shared_rounding(data, found.rows), found, tol)
    triangle = found.factor if isinstance(found, Triangle) else None
    if isinstance(found, Triangle):
        found = Trapezoid.cut_from(found.factor, data.design.width - 1)
    found = _with_constants_exact(found)
    of_first = found.triangle(0)
    data = with_shared_rounding(data, of_first)
    first = LinearFit(data=data, triangle=of_first, solution=solved(data, of_first, tol), tol=tol)
    kept = first.solution.kept
    part = found.only(data.design.first + kept)
    decomposition = Decomposition(
        kept,
        data.design.assign[kept],
        part.factor,
        part.effects,
        part.rest[None],
        first.df_residual,
    )
    fit = MultivariateFit(first, decomposition, triangle)
    return replace(fit, notes=_degeneracy(fit))


def single_stratum(fit: LinearFit, triangle: Floats) -> Stratum:
    """All the degrees of freedom of a fit, given its triangle of [1, X] and any responses."""
    design = fit.design
    precision = np.pad(design.precision, (0, len(triangle) - design.width), "edge")
    noise = column_noise(triangle, precision)[design.first :]
    return Stratum(triangle[:, design.first :], fit.nobs, design.assign, noise, fit.tol)


def response_names(data: ModelData) -> list[str]:
    """R's, but a column that R leaves blank is named by its expression, or else as Y1, Y2."""
    response = data.design.response
    assert response is not None
    if not isinstance(response, Numeric) or len(response.suffixes) == 1:
        return [response.label]
    numbers = [str(j + 1) for j in range(len(response.suffixes))]
    given = [""] * len(numbers) if list(response.suffixes) == numbers else response.suffixes
    written = [part.text for part in _parts(data)] or [f"Y{number}" for number in numbers]
    return told_apart([name or other for name, other in zip(given, written, strict=True)])


def targets(frame: Frame) -> Floats:
    """What is left for the model's columns to explain, with a column for each response."""
    y = frame.y if frame.y.ndim > 1 else frame.y[:, None]
    return y if frame.offset is None else y - frame.offset[:, None]


def response_count(design: Design) -> int:
    return len(design.response.suffixes) if isinstance(design.response, Numeric) else 1


def _parts(data: ModelData) -> tuple[Node, ...]:
    """The arguments of `cbind`, if each is one response."""
    response = data.spec.formula.response
    is_cbind = isinstance(response, Call) and response.function == "cbind"
    parts = response.children if response and is_cbind else ()
    return parts if len(parts) == response_count(data.design) else ()


def _with_response(formula: Formula, response: Node) -> Formula:
    """The right side stays as it is, even where it has a dot or mentions the response."""
    written = f"{response.text} ~ {formula.right_side.text}"
    return replace(formula, response=response, written=written)


def _summary_of(matrix: ModelMatrix) -> Triangle | Trapezoid | None:
    if (count := response_count(matrix.design)) == 1:
        return triangle_of_target(matrix)
    is_few = count <= max(FEW_RESPONSES, 2 * matrix.design.width)
    return _whole_triangle(matrix) if is_few else _trapezoid(matrix.counted())


def _whole_triangle(matrix: ModelMatrix) -> Triangle | None:
    return matrix.triangle(*targets(matrix.frame).T, weights=matrix.frame.weights)


def _trapezoid(matrix: ModelMatrix) -> Trapezoid | None:
    frame, width = matrix.frame, matrix.design.width
    step = max(BLOCK_VALUES // response_count(matrix.design), 4 * width)

    def of_rows(start: int) -> Trapezoid:
        rows = frame[start : start + step]
        roots = np.ones((len(rows), 1)) if rows.weights is None else np.sqrt(rows.weights)[:, None]
        columns = ModelMatrix(replace(matrix.design, intercept=True), rows).whole()
        return Trapezoid.of(columns * roots, np.multiply(targets(rows), roots, order="F"))

    with one_thread(len(frame) * response_count(matrix.design), width):
        return reduce(add, map(of_rows, range(0, len(frame), step))) if len(frame) else None


def _with_constants_exact(found: Trapezoid) -> Trapezoid:
    """A constant response has slopes of zero, and not ratios of one rounding error to another."""
    spread = np.hypot(norms(found.effects[1:], axis=0), found.rest)
    varies = spread > 2 * EPSILON * np.abs(found.effects[0])
    effects = np.vstack([found.effects[:1], np.where(varies, found.effects[1:], 0.0)])
    return Trapezoid(found.factor, effects, found.rest * varies)


def _degeneracy(fit: MultivariateFit) -> tuple[str, ...]:
    if not fit.first.df_residual:
        return (NO_RESIDUAL_DF.format(fit=fit.first),)
    decomposition = fit.decomposition
    rounding = (
        5 * EPSILON * (norms(decomposition.factor, axis=0) @ np.abs(decomposition.coefficients))
    )
    if not len(perfect := np.flatnonzero(fit.residual_norms <= rounding)):
        return ()
    names = listed(fit.responses[j] for j in perfect)
    return (
        f"These responses are constant or fitted perfectly, so their tests mean nothing: {names}.",
    )
