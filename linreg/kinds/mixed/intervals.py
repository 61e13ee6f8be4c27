"""lme4's `confint`: of the standard deviations, the correlations and the fixed effects."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError, fraction, listed, one_of, warn, whole_number
from linreg.inference.coefficients import footer, unknown_coefficient
from linreg.inference.distributions import critical_value, interval_names
from linreg.kinds.mixed.fit import MixedFit
from linreg.kinds.mixed.profile import Surface
from linreg.progress import progress
from linreg.random_stream import Seed
from linreg.report.table import Table
from linreg.selection.validation.bootstrap import check_lost, refits_on, resamples_of
from linreg.sources.source import WAY_OUT
from linreg.threads import MIN_VALUES, one_thread


class Parameter(NamedTuple):
    name: str
    term: int | None  # None for a fixed effect; the residual follows the random terms
    columns: tuple[int, ...]  # two for a correlation


def mixed_intervals(
    fit: MixedFit, level: float, parm: Any, method: str, nsim: int, seed: Seed
) -> Table:
    z, chosen = critical_value(fraction("level", level), np.inf), _chosen(fit, parm)
    method = one_of("method", method, ("profile", "wald", "boot"))
    ends = np.full((len(chosen), 2), np.nan)
    is_aliased = [own.term is None and own.columns[0] in fit.aliased for own in chosen]
    rows = [i for i in range(len(chosen)) if not is_aliased[i]]
    if method == "wald":
        errors = np.outer(fit.estimates.errors(), [-z, z])
        for i, (_, term, columns) in enumerate(chosen):
            if term is None:
                ends[i] = fit.coefficients[columns] + errors[columns]
    elif rows and method == "profile":
        ends[rows] = _profiled(fit, [chosen[i] for i in rows], z)
    elif rows:
        replicates = _simulated(fit, [chosen[i] for i in rows], nsim, seed)
        ends[rows] = np.nanquantile(replicates, [(1 - level) / 2, (1 + level) / 2], axis=0).T
    return Table.of(ends, [own.name for own in chosen], interval_names(level), footer=footer(fit))


def _chosen(fit: MixedFit, parm: Any) -> list[Parameter]:
    """Named and ordered as by lme4's `signames = FALSE`."""
    random = []
    for t, own in enumerate(fit.effects):
        names, g = own.term.names, own.term.grouping
        random += [Parameter(f"sd_{name}|{g}", t, (i,)) for i, name in enumerate(names)]
        random += [Parameter(f"cor_{names[j]}.{names[i]}|{g}", t, (i, j)) for i, j in own.pairs]
    random += [Parameter("sigma", len(fit.effects), (0,))] * fit.has_residual_variance
    fixed = [Parameter(name, None, (j,)) for j, name in enumerate(fit.names)]
    if parm is None:
        return random + fixed
    known = {"theta_": random, "beta_": fixed} | {own.name: [own] for own in random + fixed}
    wanted = list(parm) if isinstance(parm, Iterable) and not isinstance(parm, str) else [parm]
    for name in wanted:
        if name not in known:
            raise unknown_coefficient(name, list(known))
    return [own for name in wanted for own in known[name]]


def _profiled(fit: MixedFit, chosen: Sequence[Parameter], z: float) -> Floats:
    """As in lme4, of the likelihood and not of REML's criterion."""
    if fit.data.remembered is not None:
        raise LinregError(f"Profile intervals need the rows. {WAY_OUT} Or use method='wald'.")
    ends = np.empty((len(chosen), 2))
    bar = progress("Profiling", len(chosen))
    with np.errstate(all="ignore"), one_thread(MIN_VALUES), bar as advance:
        surface_for = fit.by_maximum_likelihood().surfaces()
        watched = cache(partial(_watched, advance))
        surface = watched(surface_for(None))
        deviation_interval = cache(surface.deviation_interval)
        for pair, (_, term, columns) in zip(ends, chosen, strict=True):
            if term is None:
                pair[:] = watched(surface_for(columns[0])).coefficient_interval(columns[0], z)
            elif len(columns) == 1:
                pair[:] = deviation_interval(term, columns[0], z)
            elif all(deviation_interval(term, i, z)[0] for i in columns):
                pair[:] = surface.correlation_interval(term, columns[0], columns[1], z)
            else:
                pair[:] = -1, 1
            advance(1)
    if lost := [own.name for own, pair in zip(chosen, ends, strict=True) if np.isnan(pair).any()]:
        warn(
            f"The likelihood of {listed(lost)} cannot be followed to the end of the interval, so "
            "that bound is NaN. Try method='boot', or fewer random terms."
        )
    return ends


def _watched(advance: Callable[[float], None], surface: Surface) -> Surface:
    """One interval of a large fit takes long enough to need the progress bar."""

    def deviance(x: Floats) -> tuple[float, Floats]:
        advance(0)
        return surface.deviance(x)

    return replace(surface, deviance=deviance)


def _simulated(fit: MixedFit, chosen: Sequence[Parameter], count: int, seed: Seed) -> Floats:
    count = whole_number("nsim", count, least=2)
    refits = refits_on(resamples_of(fit, count, seed)[1], fit, count)
    replicates = [[_estimate(refit, own) for own in chosen] for refit in refits]
    check_lost(len(replicates), count, "be fitted", "Use fewer terms.")
    return np.array(replicates)


def _estimate(fit: MixedFit, parameter: Parameter) -> Any:
    _, term, columns = parameter
    if term is None:
        return fit.coefficients[columns]
    if term == len(fit.effects):
        return fit.estimates.scale
    own = fit.effects[term]
    return (own.deviations if len(columns) == 1 else own.correlations)[columns]
