"""Brant's (1990) test that the odds are proportional.

A logistic regression of "above class k" is fitted at each threshold. If the odds are proportional,
they all estimate the same slopes, and Wald's test compares them.

Brant takes the covariance from those regressions' probabilities. Where they cross, it need not be
positive, and the test then rejects most true models. The ordinal fit's probabilities never cross.

Even so, Wald's test is too bold where a class has few rows: the regressions on its two sides differ
only by those rows. So the table also has Rao's score test, which rests on the ordinal fit alone
(Peterson and Harrell 1990).
"""

from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError, listed
from linreg.fitting.newton import Derivatives, maximize
from linreg.inference.distributions import chi_squared_tail
from linreg.kinds.classes.regressions.fit import Whitened, blocks_of
from linreg.kinds.classes.regressions.latent import LATENTS
from linreg.kinds.classes.regressions.multinomial import derivatives
from linreg.kinds.classes.regressions.ordinal import OrdinalFit
from linreg.kinds.classes.responses import class_names
from linreg.report.table import Table

MIN_SHARE = 0.5  # of the ordinal fit's variance of a difference, that crossing may leave


def brant_table(fit: OrdinalFit) -> Table:
    cuts = fit.names[fit.n_slopes :]
    if fit.method != "logit" or len(cuts) < 2 or fit.rank == len(cuts):
        raise LinregError("Brant's test needs the logit link, three classes and a predictor.")
    if fit.sandwich is not None:
        raise LinregError("Brant's test has no robust form. Run it on the fit before robust().")
    rows = Whitened.of(fit.data, "polr")
    if empty := listed(class_names(fit.design)[rows.counts == 0]):
        raise LinregError(
            f"Brant's test needs cases in every class, and {empty} has no weight. Leave it out "
            "with subset=."
        )
    width, fits = rows.basis.shape[1], []
    for k, cut in enumerate(cuts):
        fits.append(found := maximize(fit.data, partial(_above, k, rows.basis), np.zeros(width)))
        if terms := rows.separating(found, rows.basis.dot):
            raise LinregError(
                f"Brant's test fits a logistic regression at each threshold, and at {cut} it is "
                f"separated by {listed(terms)}. Merge rare levels or classes, or drop the term."
            )
    estimates = np.array([found.coefficients for found in fits])
    gaps, tests = np.diff(np.eye(len(cuts)), axis=0), []
    covariance, remark = _covariance(fit, rows.basis, estimates, np.kron(gaps, np.eye(width)[1:]))
    kept = np.delete(np.arange(fit.n_slopes), fit.aliased)
    for slopes in [np.eye(width)[1:], *rows.basis[1 + kept, None]]:
        L = np.kron(gaps, slopes)
        differences = L @ estimates.ravel()
        tests.append((differences @ np.linalg.solve(L @ covariance @ L.T, differences), len(L)))
    statistics, df = np.array([*tests, (_score_statistic(fit, rows.basis), tests[0][1])]).T
    columns = {"Chisq": statistics, "Df": df, "Pr(>Chisq)": chi_squared_tail(statistics, df)}
    heading = "Brant's test of proportional odds\n"
    footer = (
        "A small p-value says that a slope differs between thresholds, which multinom allows.\n"
        "Where a class has few rows, Brant's p-values are too small: trust the score test's."
    )
    names = ["Omnibus", *fit.names[kept], "Omnibus (score test)"]
    return Table.of(columns, names, heading=heading, footer=footer + remark, style="anova")


def _above(k: int, basis: Floats, slopes: Floats, informed: bool, m: ModelMatrix) -> Derivatives:
    binary = replace(m, frame=replace(m.frame, y=1.0 * (m.frame.y > k)))
    return derivatives(2, basis, slopes, informed, binary)


def _covariance(fit: OrdinalFit, basis: Floats, estimates: Floats, L: Floats) -> tuple[Floats, str]:
    """Of the estimates, of which `L` takes the differences; and a remark if it is not Brant's."""

    def at(lines: Floats) -> Floats:
        products = fit.data.reduce(partial(_score_products, basis, lines))
        bread = block_diag(*(np.linalg.inv(products[k, :, k]) for k in range(len(lines))))
        return bread @ products.reshape(bread.shape) @ bread

    brants = at(lines := estimates @ basis.T)
    if fit.data.reduce(partial(_n_crossings, lines)):
        ordinal = at(fit.column_estimates.coefficients.reshape(lines.shape))
        if np.linalg.eigvalsh(L @ (brants - MIN_SHARE * ordinal) @ L.T)[0] < 0:
            return (
                ordinal,
                "\nThe separate regressions cross, so the covariance is the ordinal fit's.",
            )
    return brants, ""


def _n_crossings(lines: Floats, matrix: ModelMatrix) -> int:
    return int((matrix.counted().times(np.diff(lines, axis=0).T) > 0).sum())


def _score_products(basis: Floats, lines: Floats, matrix: ModelMatrix) -> Floats:
    """The covariance of the regressions' scores. A row above a threshold is above all lower."""
    count, width = len(lines), basis.shape[1]
    products = np.zeros((count, width, count, width))
    for raw, _, _, weights, offset in blocks_of(matrix, basis, whiten=False):
        above, columns = expit(lines @ raw + offset), basis.T @ raw
        for low, high in combinations_with_replacement(range(count), 2):
            products[low, :, high] += (
                columns * (weights * above[high] * (1 - above[low])) @ columns.T
            )
            products[high, :, low] = products[low, :, high]
    return products


def _score_statistic(fit: OrdinalFit, basis: Floats) -> float:
    """Against the model in which each threshold has slopes of its own."""
    slopes, cuts = np.split(fit.estimates.coefficients, [fit.n_slopes])
    score, information = fit.data.reduce(partial(_by_threshold, basis, slopes, cuts))
    return float(score @ np.linalg.solve(information, score))


def _by_threshold(
    basis: Floats, slopes: Floats, cuts: Floats, matrix: ModelMatrix
) -> tuple[Floats, Floats]:
    """That model's score and expected information. Class k lies between ends k and k + 1."""
    ends, width = np.r_[-np.inf, cuts, np.inf], basis.shape[1]
    score, information = np.zeros(len(ends) * width), np.zeros((len(ends) * width,) * 2)
    for raw, _, y, weights, offset in blocks_of(matrix, basis, whiten=False):
        eta, columns = slopes @ raw[1:] + offset, basis.T @ raw
        for k in range(len(ends) - 1):
            logs, down, up, _ = LATENTS["logit"].of_rows(ends, np.full(len(y), k), eta)
            own, of_rows = slice(k * width, (k + 2) * width), np.r_[-down * columns, up * columns]
            score[own] += of_rows @ (weights * (y == k))
            information[own, own] += of_rows * (weights * np.exp(logs)) @ of_rows.T
    return score[width:-width], information[width:-width, width:-width]
