"""Predictions with all, some or none of the groups' effects, and their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.unseen import tolerates
from linreg.diagnostics.augment import beside_new_rows, beside_variables
from linreg.errors import LinregError, UnseenLevelError, fraction, listed, one_of
from linreg.fitting.estimates import PointEstimates
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.generalized.links import LINKS
from linreg.fitting.residuals import residuals_of
from linreg.formula.formula import parse_formula
from linreg.formula.syntax import NULL
from linreg.inference.distributions import critical_value
from linreg.inference.prediction import check_prediction_interval, warn_if_not_estimable
from linreg.kinds.mixed.effects import RandomEffects
from linreg.kinds.mixed.fit import MixedFit, conditional_predictor
from linreg.kinds.mixed.terms import MIXED


def mixed_predictions(
    fit: MixedFit,
    newdata: Any,
    re_form: Any,
    allow_new_levels: bool,
    interval: str | None,
    level: float,
    se_fit: bool,
    weights: Any,
    scale: str,
) -> Any:
    interval = one_of("interval", interval or "none", ("none", "confidence", "prediction"))
    on_response = one_of("type", scale, ("link", "response")) == "response"
    used = _effects_in(fit, re_form)
    data, parts = fit.data, [own.term.part for own in used]
    work: Any = partial(_means, fit.point_estimates, used, on_response, allow_new_levels)
    layout, common_weight = None, None
    if interval == "prediction":
        check_prediction_interval(fit, newdata, weights)
        # A new response varies with the effects that are left out too, whatever its group is.
        others = (own.term.part for own in fit.effects if own not in used)
        columns = {replace(part, groups=NULL): fit.design.parts[part] for part in others}
        data = data.with_design(replace(fit.design, parts=fit.design.parts | columns))
        parts += columns
    if isinstance(weights, Real):
        common_weight, weights = float(weights), None
    if se_fit or interval != "none":
        options = interval, fraction("level", level), bool(se_fit), common_weight
        work = MeansWithSpread(fit, used, on_response, allow_new_levels, *options)
        layout = work.layout
    try:
        return data.needing(parts).predicted(newdata, work, layout, weights)
    except LinregError as error:
        groups = fit.spec.scope.columns_of(tuple(own.term.part.groups for own in used))
        if isinstance(newdata, dict | pd.DataFrame) and not all(g in newdata for g in groups):
            raise LinregError(f"{error} For no group in particular, pass re_form='~0'.") from None
        raise


def augmented(fit: MixedFit, newdata: Any, on_response: bool, allow_new: bool, unseen: Any) -> Any:
    estimates, is_tolerant = fit.point_estimates, tolerates(unseen)
    fitted = partial(_means, estimates, fit.effects, on_response, allow_new)
    fixed = partial(_means, estimates, (), on_response, allow_new)
    residuals = residuals_of(fit, fit.usual_residuals)
    if newdata is not None:
        return beside_new_rows(fit.for_new_rows()[0], newdata, fitted, residuals, is_tolerant)
    titles = [".fitted", ".resid", ".fixed"]
    return beside_variables(fit.data, lambda m: [fitted(m), residuals(m), fixed(m)], titles)


def _effects_in(fit: MixedFit, re_form: Any) -> tuple[RandomEffects, ...]:
    """None is all of them. As in lme4, "~0" or NA is none, and "~ (1 | g)" names some."""
    if re_form is None:
        return fit.effects
    if re_form == "NA" or (isinstance(re_form, float) and np.isnan(re_form)):
        return ()
    known = {(frozenset(own.term.variables), _columns(own.term.part)): own for own in fit.effects}
    if isinstance(re_form, str) and re_form.lstrip().startswith("~"):
        parts = parse_formula(re_form, dialect=MIXED).parts
        keys: list[Any] = [(frozenset(*part.groupings.values()), _columns(part)) for part in parts]
        if known.keys() >= {*keys}:
            return tuple(known[key] for key in dict.fromkeys(keys))
    raise LinregError(
        f"re_form must be None, '~0', or some of the fit's random terms, as in "
        f"'~ {fit.terms[0].text}'; got {re_form!r:.60}. "
        f"They are {listed(term.text for term in fit.terms)}."
    )


def _columns(part: Any) -> tuple[bool, frozenset[Any]]:
    return part.model.intercept, frozenset(part.model.terms)


def _predictor(
    estimates: PointEstimates, used: Sequence[RandomEffects], allow_new: bool, matrix: ModelMatrix
) -> Floats:
    for own in () if allow_new else used:
        if (is_new := own.term.codes(matrix) < 0).any():
            message = f"{own.term.grouping} has a group that the fit did not see."
            way = (
                "Or pass allow_new_levels=True to give it an effect of 0, or predict with "
                "re_form='~0' to leave all the groups' effects out."
            )
            raise matrix.frame.rows.placed(UnseenLevelError.at(is_new, message, way))
    eta = conditional_predictor(estimates, used, matrix)
    warn_if_not_estimable(estimates, eta)
    return eta


def _means(
    estimates: PointEstimates,
    used: Sequence[RandomEffects],
    on_response: bool,
    allow_new: bool,
    matrix: ModelMatrix,
) -> Floats:
    eta = _predictor(estimates, used, allow_new, matrix)
    return estimates.means(eta) if on_response else eta


@dataclass(frozen=True, eq=False)
class MeansWithSpread:
    """The errors are Henderson's, of the fixed and random effects together, given the variances.

    The effect of a new group is unknown, so the whole of its variance is added.
    """

    fit: MixedFit
    used: tuple[RandomEffects, ...]
    on_response: bool
    allow_new: bool
    interval: str
    level: float
    se_fit: bool
    common_weight: float | None

    @property
    def layout(self) -> list[str]:
        return ["fit", *["lwr", "upr"] * (self.interval != "none"), *["se_fit"] * self.se_fit]

    def __call__(self, matrix: ModelMatrix) -> Floats:
        estimates = self.fit.estimates
        link = estimates.family.link if self.on_response else LINKS["identity"]
        eta = _predictor(estimates, self.used, self.allow_new, matrix)
        variances = self._variances(matrix) + 0 * eta  # NaN where it is not estimable
        mean, errors = link.inverse(eta), np.sqrt(variances)
        columns = [mean]
        if self.interval == "prediction":
            variances += estimates.scale**2 / (self.common_weight or prior_weights(matrix.frame))
            variances += sum(e.variances(matrix) for e in self.fit.effects if e not in self.used)
        if self.interval != "none":
            multipliers = critical_value(self.level, estimates.df_of_each(matrix))
            columns += link.band(eta, multipliers * np.sqrt(variances))
        if self.se_fit:
            columns.append(errors * np.abs(link.slope(eta, mean)))
        return np.column_stack(columns)

    def _variances(self, matrix: ModelMatrix) -> Floats:
        if not self.used:
            return replace(self.fit.estimates, null_space=None).errors(matrix) ** 2
        total, fixed_columns, rows = np.zeros(len(matrix.frame)), matrix.whole(), {}
        for own in self.used:
            codes = own.term.codes(matrix)
            total += own.variances(matrix) * (codes < 0)
            rows[self.fit.effects.index(own)] = own.term.columns(matrix) * (codes >= 0), codes
        for fixed, by_term in self.fit.loadings(with_fixed=True):
            for r, loading in enumerate(fixed):
                random = ((z * by_term[t][r][:, codes]).sum(0) for t, (z, codes) in rows.items())
                total += np.square(sum(random, fixed_columns @ loading))
        return total
