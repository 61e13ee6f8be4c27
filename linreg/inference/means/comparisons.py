"""Contrasts among marginal means, within each of their groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from linreg.arrays import EPSILON, Floats, Integers
from linreg.errors import LinregError, listed
from linreg.inference.combinations import Combined
from linreg.inference.means.adjustments import FamilyOfTests, adjusted, adjustment
from linreg.inference.means.contrasts import (
    USUAL_ADJUSTMENT,
    Contrasts,
    MeanLabels,
    contrast_method,
    contrasts_of,
)
from linreg.inference.means.estimated import KeyedEstimates, combined
from linreg.inference.means.grid import MAX_GRID_ROWS
from linreg.inference.means.marginal_means import MarginalMeans


def compared(
    means: MarginalMeans, method: Any, adjust: Any = None, ref: Any = None, scores: Any = None
) -> tuple[KeyedEstimates, MarginalMeans]:
    """The contrasts: tested, and as estimates that can be compared in their turn."""
    method = contrast_method(method)
    named = method if isinstance(method, str) else ""
    adjust = adjustment(USUAL_ADJUSTMENT.get(named, "none") if adjust is None else adjust)
    if ref is not None and not named.startswith(("trt", "dunnett")):
        raise LinregError("ref names the control, so it goes with the method 'trt.vs.ctrl'.")
    if scores is not None and named != "poly":
        raise LinregError("scores space the levels of a trend, so they go with the method 'poly'.")
    if adjust == "tukey" and not named.endswith("pairwise"):
        adjust = "sidak"  # as in emmeans: Tukey's method holds only for all pairs
    check_size(means, named)
    scale = means.scale
    ratios = scale.ratios if scale and means.type == "response" else None
    keys = means.keys.iloc[:, : means.keys.shape[1] - len(means.by)]
    groups = [MeanLabels(keys.iloc[group]) for group in means.groups]
    families = [
        contrasts_of(method, labels, control, "/" if ratios else "-", scores)
        for labels, control in zip(groups, _controls(ref, groups), strict=True)
    ]
    result = contrasted(means, families, adjust)
    are_ratios = ratios is not None and all(family.sum_to_zero for family in families)
    again = replace(
        means,
        averages=ContrastRows(means, families),
        cells=np.arange(len(result.keys)),
        keys=result.keys,
        by=result.by,
        type=means.type if are_ratios else "link",
        quantity=f"differences in {means.quantity}",
        origin=None,
    )
    if scale is None:
        return result, again
    if ratios and are_ratios:
        quantity = f"{ratios.name.capitalize()} of {scale.response}"
        result = replace(result.on_scale(ratios), null=1.0, quantity=quantity)
        again = replace(again, scale=replace(scale, response=f"{ratios.name}s of {scale.response}"))
        note = f"Estimates are {ratios.name}s; tests are performed on the log scale"
    else:
        note = f"Results are given on the {scale.name} (not the response) scale."
    return result.noting(note), again


@dataclass(frozen=True, eq=False)
class ContrastRows:
    means: MarginalMeans
    families: Sequence[Contrasts]  # one for each group of the means

    def rows(self, chosen: Integers) -> Floats:
        weights = sparse.block_diag([own.weights for own in self.families], format="csr")[chosen]
        used = np.unique(weights.indices)
        return _combined(weights[:, used], self.means.rows(np.concatenate(self.means.groups)[used]))


def contrasted(means: MarginalMeans, families: Sequence[Contrasts], adjust: str) -> KeyedEstimates:
    """A family of contrasts for each group, on the scale of the linear predictor."""
    estimates, pairs = means.estimates, list(zip(means.groups, families, strict=True))
    parts = [combined(estimates, partial(_rows, means.rows(g), f), len(f.labels)) for g, f in pairs]
    firsts = np.concatenate([np.full(len(f.labels), group[0]) for group, f in pairs])
    groups = {name: means.keys[name].iloc[firsts].reset_index(drop=True) for name in means.by}
    if "contrast" in groups:  # these are contrasts of contrasts, so the older keys make way
        groups = {n + "_" if n.rstrip("_") == "contrast" else n: key for n, key in groups.items()}
    keys = pd.DataFrame({"contrast": [text for f in families for text in f.labels], **groups})
    result = KeyedEstimates.of(
        keys,
        Combined(*map(np.concatenate, zip(*parts, strict=True))),
        quantity=f"Difference in {means.quantity}",
        level=means.level,
        by=list(groups),
        notes=(*means.notes, *dict.fromkeys(family.note for family in families)),
    )
    return _adjusted(result, means, [family.weights for family in families], adjust)


def simultaneous_means(means: MarginalMeans, adjust: Any) -> KeyedEstimates:
    """The means themselves, each group as one family."""
    adjust, result = adjustment("none" if adjust is None else adjust), means.linear()
    if adjust != "none":
        weights = [sparse.eye_array(len(group), format="csr") for group in means.groups]
        result = _adjusted(result, means, weights, adjust.replace("tukey", "sidak"))
    return means.as_asked(result)


def _adjusted(
    result: KeyedEstimates, means: MarginalMeans, weights: Sequence[Any], method: str
) -> KeyedEstimates:
    p_values, margins = result.p_value.copy(), result.upper - result.estimate
    notes: dict[str, None] = {}
    first = 0
    for group, own in zip(means.groups, weights, strict=True):
        tested = np.flatnonzero(result.errors[first : first + own.shape[0]] > 0)
        rows, first = first + tested, first + own.shape[0]
        root = partial(_root, means, group)
        tests = FamilyOfTests(
            result.statistic[rows], result.df[rows], result.level, own[tested], root
        )
        p_values[rows], multiplier, note = adjusted(tests, method)
        margins[rows] = multiplier * result.errors[rows]
        notes[note] = None
    lower, upper = result.estimate - margins, result.estimate + margins
    result = replace(result, p_value=p_values, lower=lower, upper=upper)
    if not any(notes):
        return result
    note = next(iter(notes)) if len(notes) == 1 else f"{method} method for families of varying size"
    note = f"Adjustment: {note}" + (f", within each {listed(means.by)}" if means.by else "")
    return replace(result.noting(note), adjustment=note)


def _root(means: MarginalMeans, group: Integers) -> Floats:
    """Of the covariance of a group's means, in any unit."""
    root = np.nan_to_num(means.rows(group)[:, :-1]) @ means.estimates.root
    return root / np.abs(root).max()


def _rows(of_means: Floats, family: Contrasts, part: slice) -> Floats:
    return _combined(family.weights[part], of_means)


def _combined(weights: Any, of_means: Floats) -> Floats:
    """What cancels is set to zero, or rounding error would be tested against rounding error."""
    rows = weights @ of_means
    rows[np.abs(rows) <= 64 * EPSILON * (abs(weights) @ np.abs(of_means))] = 0.0
    return rows


def check_size(means: MarginalMeans, method: str) -> None:
    sizes = [len(group) for group in means.groups]
    if method and max(sizes) < 2:
        raise LinregError(
            "There is only one mean to compare. Name a factor, or give a covariate several "
            "values, as in at={'x': [1, 2]}. To compare across the groups, pass by=None."
        )
    count = sum(n * (n - 1) // 2 for n in sizes)
    if method.endswith("pairwise") and count > MAX_GRID_ROWS:
        raise LinregError(
            f"These means have {count:,} pairs, and the limit is {MAX_GRID_ROWS:,}. Compare them "
            "within groups by by=, or with a control by contrast('trt.vs.ctrl')."
        )


def _controls(ref: Any, groups: Sequence[MeanLabels]) -> list[int | None]:
    """In each group, the level `ref`. A number that is no level is a position from 1, as in R."""
    if ref is None:
        return [None] * len(groups)
    places, fewest = [each.position(ref) for each in groups], min(len(g.levels) for g in groups)
    if None not in places:
        return places
    if set(places) != {None}:
        raise LinregError(f"Not every group has the level {ref!r}. Choose a ref that they share.")
    if isinstance(ref, Integral) and not isinstance(ref, bool) and 1 <= int(ref) <= fewest:
        return [int(ref) - 1] * len(groups)
    raise LinregError(
        f"ref must be one of {listed(map(repr, groups[0].levels), 20)}, or a position from 1 to "
        f"{fewest}; got {ref!r}."
    )
