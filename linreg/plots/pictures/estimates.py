"""The plots of the estimates and the columns. They need no rows, so data in chunks have them."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from linreg.arrays import norms
from linreg.diagnostics.boxcox import Profile
from linreg.errors import LinregError, listed
from linreg.inference.coefficients import confidence_intervals
from linreg.inference.combinations import combine
from linreg.inference.distributions import ratio
from linreg.plots.drawing import estimates as drawing
from linreg.plots.drawing.figures import Panel, figure
from linreg.plots.pictures.request import PlotRequest
from linreg.solve.least_squares import column_noise

MOST_ROWS_TO_PROFILE = 20_000  # with more, Wald's intervals look the same and come at once


def intervals(request: PlotRequest) -> list[Panel]:
    fit, level = request.fit, request.level
    names, places = _coefficients(request)
    if fit.nobs <= MOST_ROWS_TO_PROFILE:
        ends = confidence_intervals(fit, level, names).to_numpy()
    else:
        ends = combine(fit.estimates).intervals(level)[places]
    estimates = pd.Series(fit.coefficients[places], names)
    return [lambda ax: drawing.coefficient_intervals(ax, estimates, ends, level=level)]


def ellipse(request: PlotRequest) -> list[Panel]:
    fit, level = request.fit, request.level
    names, places = _coefficients(request, least=2)
    if not request.terms:
        names, places = names[:2], places[:2]
    if len(set(names)) != 2 or len(names) != 2:
        raise LinregError(f"An ellipse needs two coefficients; got {listed(names)}.")
    covariance = fit.estimates.covariance()[np.ix_(places, places)]
    df, factor = fit.estimates.df_of_joint(np.eye(len(fit.assign))[places])
    square = special.chdtri(2, 1 - level) if df == np.inf else 2 * special.fdtri(2, df, level)
    square /= factor
    ends = combine(fit.estimates).intervals(level)[places]
    drawn = (pd.Series(fit.coefficients[places], names), covariance, np.sqrt(square), ends)
    return [lambda ax: drawing.confidence_ellipse(ax, *drawn, level=level)]


def correlations(request: PlotRequest) -> list[Panel]:
    fit = request.fit
    slopes = fit.design.names.tolist()[fit.design.intercept :]
    names = request.chosen("column of the model", slopes, slopes)
    columns = fit.prior_triangle[:, [1 + slopes.index(name) for name in names]]
    spreads = norms(columns[1:], axis=0)  # below its first row, a triangle is centred
    units = ratio(columns[1:], np.where(spreads > column_noise(columns), spreads, np.nan))
    table = pd.DataFrame((units.T @ units).clip(-1, 1), names, names)
    return [partial(drawing.correlation_matrix, correlations=table)]


def boxcox_picture(profile: Profile, ax: Axes | None) -> Figure:
    drawn = (profile.loglik.index, profile.loglik, profile.best, profile.interval)
    return figure([lambda ax: drawing.boxcox_profile(ax, *drawn, level=profile.level)], ax)


def _coefficients(request: PlotRequest, least: int = 1) -> tuple[list[str], list[int]]:
    """The intercept, whose scale is its own, is left out unless it is named or needed."""
    known = request.fit.names.tolist()
    slopes = request.fit.names[request.fit.assign >= 0].tolist()
    names = request.chosen("coefficient", known, slopes if len(slopes) >= least else known)
    return names, [known.index(name) for name in names]
