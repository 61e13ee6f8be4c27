"""`diagnose` of an additive model. Above all: is each basis large enough?

A basis that is too small leaves a pattern in the residuals. So the working residuals are regressed
on a larger basis beside the model's own columns, which is a score test for lack of fit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from linreg.arrays import Floats
from linreg.diagnostics.checks.errors import MIN_DISPERSION
from linreg.diagnostics.checks.findings import Diagnosis, Finding, call, judged, p_text
from linreg.fitting.generalized.families import prior_weights
from linreg.formula.syntax import Call, Constant
from linreg.inference.distributions import chi_squared_tail, f_tail
from linreg.kinds.smooths.automatic.bases import cubic_splines, spread_knots
from linreg.kinds.smooths.automatic.criteria import estimates_scale
from linreg.kinds.smooths.automatic.fit import GamFit
from linreg.kinds.smooths.automatic.smooths import Smooth
from linreg.solve.least_squares import svd

MAX_ROWS = 20_000  # a pattern that so many cannot show is too small to matter
MAX_K = 400
GROWTHS = (2, 5)
MIN_SHARE_OF_RESIDUALS, MIN_SHARE_OF_CURVE = 0.01, 0.05


@dataclass(frozen=True, eq=False)
class WorkingRows:
    """Each is multiplied by the root of its working weight."""

    chosen: slice
    roots: Floats
    columns: Floats
    span: Floats  # an orthonormal basis of the columns
    residuals: Floats


def diagnosis(fit: GamFit, name: str) -> Diagnosis:
    matrix = fit.data.in_memory("diagnose()").counted()
    chosen = slice(None, None, -(-len(matrix.frame) // MAX_ROWS))
    matrix = type(matrix)(matrix.design, frame := matrix.frame[chosen])
    values = fit.row_values()(matrix)
    roots = np.sqrt(1.0 if values.weights is None else values.weights)
    columns = matrix.whole() * roots[:, None]
    span = orth(columns / np.linalg.norm(columns, axis=0).clip(1e-300))
    rows = WorkingRows(chosen, roots, columns, span, values.weighted_residuals)
    findings = [
        _basis_size(fit, j, rows, name) for j, s in enumerate(fit.smooths) if s.basis.splines
    ]
    if not estimates_scale(fit.family) and "theta" not in fit.family.parameters:
        findings.append(_dispersion(fit, rows, values.mean * prior_weights(frame), name))
    return Diagnosis(fit.spec.formula.text, findings)


def _basis_size(fit: GamFit, j: int, rows: WorkingRows, name: str) -> Finding:
    smooth, check = fit.smooths[j], f"basis of {fit.labels[j]}"
    assert smooth.basis.splines is not None
    x, by = (values[rows.chosen] for values in smooth.on_rows(fit.data))
    distinct, is_cyclic = np.unique(x[by != 0]), smooth.basis.splines.is_cyclic
    used = f"It uses {fit.tests[j, 0]:.1f} of its {smooth.basis.width} degrees of freedom."
    most = min(len(distinct), MAX_K, smooth.basis.k + (len(x) - rows.span.shape[1]) // 2)
    tests = []
    for k in sorted({min(growth * smooth.basis.k, most) for growth in GROWTHS}):
        if k > smooth.basis.k:
            ends = smooth.basis.splines.knots[[0, -1]] if is_cyclic else ()
            larger = cubic_splines(spread_knots(np.union1d(distinct, ends), k), is_cyclic)[0](x)
            tests.append((*_lack_of_fit(rows, larger * (by * rows.roots)[:, None]), k))
    if not tests:
        return Finding(check, "ok", f"{used} The data allow no larger k.")
    p, gain, k = min(tests, key=lambda test: (test[0], -test[1]))
    p, share = min(p * len(tests), 1.0), gain / float(rows.residuals @ rows.residuals or 1)
    curve = rows.columns[:, smooth.columns] @ fit.estimates.coefficients[smooth.columns]
    is_small = share < MIN_SHARE_OF_RESIDUALS and gain < MIN_SHARE_OF_CURVE * (curve @ curve)
    return judged(
        check,
        share,
        p,
        f"{used} k = {k} would explain {share:.1%} of the residual variation; {p_text(p)}.",
        lacks=f"{MIN_SHARE_OF_RESIDUALS:.0%}" if is_small else "",
        terms=(fit.labels[j],),
        next_step=call(name, "update", f"~ . - {smooth.call} + {_with_k(smooth, k)}"),
    )


def _lack_of_fit(rows: WorkingRows, larger: Floats) -> tuple[float, float]:
    """The p-value, and the sum of squares that is explained beyond what chance would explain."""
    beyond = larger - rows.span @ (rows.span.T @ larger)
    axes, sizes, _ = svd(beyond)
    axes = axes[:, sizes > 1e-6 * np.linalg.norm(larger)]
    outside = rows.residuals - rows.span @ (rows.residuals @ rows.span)
    df, left = axes.shape[1], len(larger) - rows.span.shape[1] - axes.shape[1]
    scores = outside @ axes
    errors = outside - axes @ scores
    if not (df and left > 0 and errors.any()):
        return 1.0, 0.0
    # Each row has its own variance, lest an uneven spread pass for a pattern. What is explained,
    # and what chance would explain, are each matched to a chi-squared (Satterthwaite 1946).
    leverages = np.square(axes).sum(axis=1)
    variances = errors**2 / (1 - np.square(rows.span).sum(axis=1) - leverages).clip(0.05)
    explained, chance = scores @ scores, leverages @ variances
    df = min(df, chance**2 / np.square(axes.T * variances @ axes).sum())
    left *= min(1.0, 3 * chance**2 / np.square(leverages * variances).sum() / len(errors))
    return float(f_tail(explained / chance, df, left)), max(explained - chance, 0.0)


def _with_k(smooth: Smooth, k: int) -> Call:
    pairs = zip(smooth.call.keywords, smooth.call.children, strict=True)
    keywords, arguments = zip(*(p for p in pairs if p[0] != "k"), ("k", Constant(k)), strict=True)
    return Call(smooth.call.function, arguments, keywords)


def _dispersion(fit: GamFit, rows: WorkingRows, counts: Floats, name: str) -> Finding:
    if np.median(counts) < 1:
        return Finding("dispersion", "not checked", "The expected counts are too small to show it.")
    df = len(counts) * fit.df_residual / fit.nobs
    estimate = float(rows.residuals @ rows.residuals) / df
    p = float(chi_squared_tail(estimate * df, df))
    return judged(
        "dispersion",
        estimate,
        p,
        f"Pearson's estimate is {estimate:.3g} where the family assumes 1; {p_text(p)}.",
        lacks=f"a dispersion of {MIN_DISPERSION}" if estimate < MIN_DISPERSION else "",
        next_step=call(name, "update", family=f"quasi{fit.family.name}", link=fit.family.link.name),
    )
