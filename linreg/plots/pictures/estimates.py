"""The plots of the estimates and the columns. They need no rows, so data in chunks have them."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from scipy import special

from linreg.arrays import Floats, norms
from linreg.diagnostics.boxcox import Profile
from linreg.errors import LinregError, listed
from linreg.fitting.fitted import Fitted
from linreg.inference.coefficients import confidence_intervals
from linreg.inference.combinations import combine
from linreg.inference.distributions import ratio
from linreg.inference.lining_up import lined_up
from linreg.inference.regtable.labels import Labels
from linreg.inference.tidy import ratio_name, ratio_rate
from linreg.plots.drawing.figures import Panel, figure, make_room
from linreg.plots.drawing.intervals import log_axis
from linreg.plots.drawing.scales import name_ticks, numbers
from linreg.plots.drawing.style import (
    ACCENT,
    DARK,
    GUIDE,
    LIMIT,
    NOTE,
    POINT,
    note,
    percent,
    set_titles,
)
from linreg.plots.pictures.request import PlotRequest
from linreg.solve.least_squares import column_noise

MAX_ROWS_TO_PROFILE = 20_000  # with more, Wald's intervals look the same and come at once
MAX_RATIO = 1e6  # an estimate or a bound beyond it is as good as infinite


def intervals(request: PlotRequest) -> list[Panel]:
    fit, level = request.fit, request.level
    names, places = _coefficients(request)
    if fit.nobs <= MAX_ROWS_TO_PROFILE:
        ends = confidence_intervals(fit, level, names).to_numpy()
    else:
        ends = combine(fit.estimates).intervals(level)[places]
    values, rows = numbers(fit.coefficients[places]), np.arange(len(names))

    def panel(ax: Axes) -> None:
        make_room(ax, height=min(1 + 0.17 * len(names), 20))
        if request.exponentiate:
            set_titles(ax, "", f"{ratio_name(fit)} and {percent(level)} interval")
            _forest(ax, (ratio_rate(fit) or 1.0) * np.column_stack([values, ends]))
        else:
            set_titles(ax, "Coefficients", f"{_unit(fit)} and {percent(level)} interval")
            ax.axvline(0, **LIMIT)
            ax.hlines(rows, numbers(ends[:, 0]), numbers(ends[:, 1]), color=POINT, linewidth=2)
            ax.plot(values, rows, "o", color=DARK, markersize=4.5)
        for row in rows[np.isnan(values)]:
            ax.text(
                0.01, row, "not estimable", transform=ax.get_yaxis_transform(), va="center", **NOTE
            )
        name_ticks(ax.yaxis, _for_paper(fit, places) if request.exponentiate else names)

    return [panel]


def _unit(fit: Fitted) -> str:
    """Such as "Log odds ratio", where the link makes a coefficient the logarithm of a ratio."""
    if fit.family.link.name not in ("logit", "cloglog", "log"):
        return "Estimate"
    return "Log-odds" if fit.family.link.name == "logit" else f"Log {ratio_name(fit).lower()}"


def _for_paper(fit: Fitted, places: list[int]) -> list[str]:
    """As in `regtable`, so that a forest plot and its table agree."""
    lines = lined_up([fit])
    labels = Labels(None, lines, [fit], str)
    by_place = {line.positions[0]: labels.of_line(line) for line in lines}
    return [by_place.get(place, fit.names[place]) for place in places]


def _forest(ax: Axes, logs: Floats) -> None:
    """Each row has a ratio and its two bounds. An open interval runs to the edge."""
    with np.errstate(over="ignore"):
        ratios = np.exp(np.column_stack([logs[:, 0], np.sort(logs[:, 1:])]))
    shown = np.r_[1, ratios[(np.abs(logs) < np.log(MAX_RATIO)).all(axis=1)].ravel()]
    if len(shown) == 1:
        shown = np.r_[0.5, 2, ratios[(ratios > 1 / MAX_RATIO) & (ratios < MAX_RATIO)]]
    room, rows = (shown.max() / shown.min()) ** 0.06 * 1.001, np.arange(len(logs))
    edges = shown.min() / room, shown.max() * room
    log_axis(ax, *edges)
    ax.set_xlim(*edges)
    ax.axvline(1, **LIMIT)
    ax.hlines(rows, *ratios[:, 1:].clip(*edges).T, color=POINT, linewidth=2)
    ax.plot(ratios[:, 0].clip(edges[0] / 2, edges[1] * 2), rows, "s", color=DARK, markersize=4.5)
    if len(rows) > 100:  # the figures would run into each other
        return
    for row in rows[~np.isnan(logs[:, 0])]:
        # A ratio near 1, as for one unit of a fine scale, needs more digits to show its interval.
        digits = int(np.clip(2 - np.log10(np.nan_to_num(np.ptp(logs[row]), nan=1) + 1e-9), 3, 8))
        value, lower, upper = (f"{x:#.{digits}g}".rstrip(".") for x in ratios[row])
        text, axes = f"{value} ({lower} to {upper})", ("axes fraction", "data")
        ax.annotate(text, (1, row), (6, 0), axes, "offset points", va="center", size=9)


def ellipse(request: PlotRequest) -> list[Panel]:
    """The joint region of two coefficients, and their separate intervals."""
    fit, level = request.fit, request.level
    names, places = _coefficients(request, least=2)
    if not request.terms:
        names, places = names[:2], places[:2]
    if len(set(names)) != 2 or len(names) != 2:
        raise LinregError(f"An ellipse needs two coefficients; got {listed(names)}.")
    covariance = fit.estimates.covariance()[np.ix_(places, places)]
    df, factor = fit.estimates.df_of_joint(np.eye(len(fit.assign))[places])
    square = special.chdtri(2, 1 - level) if df == np.inf else 2 * special.fdtri(2, df, level)
    centre, radius = fit.coefficients[places], np.sqrt(square / factor)
    if not np.isfinite([*centre, *covariance.flat, radius]).all():
        raise LinregError(
            f"The ellipse of {listed(names)} needs finite estimates and standard errors. "
            "Choose coefficients that are not aliased, in a fit with residual degrees of freedom."
        )
    outline = centre + radius * _unit_ellipse(covariance)
    separate = combine(fit.estimates).intervals(level)[places]

    def panel(ax: Axes) -> None:
        set_titles(ax, f"Joint {percent(level)} confidence region", *names)
        ax.fill(*outline.T, facecolor=to_rgba(POINT, 0.25), edgecolor=DARK, linewidth=1.3)
        ax.plot(*centre, "o", color=DARK, markersize=5)
        for draw, ends in zip((ax.axvline, ax.axhline), separate, strict=True):
            for end in filter(np.isfinite, ends):
                draw(end, **LIMIT)
        note(ax, "dashed: separate intervals")

    return [panel]


def _unit_ellipse(covariance: Floats) -> Floats:
    """Two cosines that are out of phase by arccos(correlation) trace it (Murdoch and Chow 1996).

    Unlike a factorization, this holds when the covariance is singular or its scales are far apart.
    """
    errors = np.sqrt(np.maximum(np.diag(covariance), 0))
    phase = np.arccos(np.clip(covariance[0, 1] / (errors.prod() or 1), -1, 1))
    return errors * np.cos(np.linspace(0, 2 * np.pi, 241)[:, None] + np.array([0, phase]))


def correlations(request: PlotRequest) -> list[Panel]:
    fit = request.fit
    slopes = fit.design.names.tolist()[fit.design.intercept :]
    names = request.chosen("column of the model", slopes, slopes)
    columns = fit.prior_triangle[:, [1 + slopes.index(name) for name in names]]
    spreads = norms(columns[1:], axis=0)  # below its first row, a triangle is centred
    units = ratio(columns[1:], np.where(spreads > column_noise(columns), spreads, np.nan))
    return [lambda ax: _correlation_matrix(ax, (units.T @ units).clip(-1, 1), names)]


def _correlation_matrix(ax: Axes, correlations: Floats, names: list[str]) -> None:
    """A shaded cell for each pair, with its number where that fits. NaN is grey."""
    count = len(correlations)
    set_titles(ax, "Correlation of the predictors")
    side = float(np.interp(count, [5, 15, 50, 100], [4.4, 7, 9, 12.5]))
    inches = min(make_room(ax, side + 1, side))
    values = np.ma.masked_invalid(correlations)
    colors = colormaps["RdBu_r"].with_extremes(bad="#BBBBBB")
    image = ax.imshow(values, cmap=colors, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ticks = [-1, -0.5, 0, 0.5, 1]
    bar = ax.figure.colorbar(
        image, ax=ax, ticks=ticks, shrink=0.6, aspect=25, fraction=0.04, pad=0.02
    )
    bar.ax.tick_params(labelsize=9, length=0)
    bar.ax.spines[:].set_visible(False)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    ax.tick_params(length=0)
    name_ticks(ax.xaxis, names)
    name_ticks(ax.yaxis, names)

    size = min(72 * inches / count / 3.4, 10)
    if size < 6:
        return
    for row, column in np.argwhere(~np.ma.getmaskarray(values)):
        value = values[row, column]
        color = "white" if abs(value) > 0.6 else "black"
        text = f"{value:z.2f}"
        ax.text(column, row, text, ha="center", va="center", size=size, c=color, in_layout=False)


def boxcox_picture(profile: Profile, ax: Axes | None) -> Figure:
    """The profile log-likelihood, with its best lambda and the interval around that."""
    loglik, best, ends = profile.loglik.sort_index(), profile.best, numbers(profile.interval)

    def panel(ax: Axes) -> None:
        set_titles(ax, "Box-Cox profile", "λ", "Log-likelihood")
        ax.plot(loglik.index, numbers(loglik), color=DARK, linewidth=1.6)
        if not np.isfinite(best):
            return
        ax.axvline(best, color=ACCENT, linewidth=1.2)
        # An end that the profile does not reach lies somewhere past the edge of the grid.
        lower, upper = np.where(np.isnan(ends), loglik.index[[0, -1]], ends)
        ax.axvspan(lower, upper, color=ACCENT, alpha=0.15, linewidth=0)
        for end in filter(np.isfinite, ends):
            ax.axvline(end, **GUIDE)
        first, last = ("?" if np.isnan(end) else f"{end:.3g}" for end in ends)
        note(ax, f"λ = {best:.3g}, {percent(profile.level)} interval {first} to {last}")

    return figure([panel], ax)


def _coefficients(request: PlotRequest, least: int = 1) -> tuple[list[str], list[int]]:
    """The intercept, whose scale is its own, is left out unless it is named or needed."""
    fit, known = request.fit, request.fit.names.tolist()
    slopes = [known[j] for j in range(fit.n_tabulated) if fit.assign[j] >= 0]
    # A name is a coefficient's, or else a term's, or else a column's, as in factor(race).
    within: dict[str, list[int]] = {}
    for i, term in enumerate(fit.design.plain_terms):
        for column in {name for label in term for name in request.columns_in.get(label, ())}:
            within.setdefault(column, []).append(i)
    within |= {label: [i] for i, label in enumerate(fit.design.labels)}
    place = {name: j for j, name in enumerate(known)}
    usual = slopes if len(slopes) >= least else known
    places = [
        int(j)
        for name in request.chosen("coefficient or term", place | within, usual)
        for j in ([place[name]] if name in place else fit.positions_of(within[name]))
    ]
    return [known[j] for j in places], places
