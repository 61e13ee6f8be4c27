"""Tukey's honest significant differences: all pairs of each term's marginal means."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg.errors import LinregError, nearest_or_all
from linreg.fitting.fitted import Fitted
from linreg.inference.means.comparisons import check_size, contrasted
from linreg.inference.means.contrasts import Contrasts, MeanLabels, contrasts_of
from linreg.inference.means.estimated import KeyedEstimates
from linreg.inference.means.marginal_means import marginal_means
from linreg.inference.means.request import Request, names_given
from linreg.labels import level_label


def honest_differences(
    fit: Fitted, which: Any, level: float, ordered: bool
) -> dict[str, KeyedEstimates]:
    design = fit.design
    terms = {
        label: term
        for label, term in zip(design.labels, design.plain_terms, strict=True)
        if design.factors.keys() >= set(term)
    }
    if not terms:
        raise LinregError(
            "TukeyHSD compares the levels of factors, and no term of this model is made of "
            "factors alone. If numbers stand for groups, write factor(x) in the formula."
        )
    wanted = names_given("which", which) or list(terms)
    for name in wanted:
        if name not in terms:
            raise LinregError(f"No term of factors is named {name!r}.{nearest_or_all(name, terms)}")
    return {label: _differences(fit, terms[label], level, ordered) for label in wanted}


def _differences(fit: Fitted, term: tuple[str, ...], level: float, ordered: bool) -> KeyedEstimates:
    """The pairs are in emmeans' order, but each is the later level less the earlier."""
    means = marginal_means(fit, Request(list(term), []), level=level)
    check_size(means, "pairwise")
    if ordered:
        rising = np.argsort(means.linear().estimate, kind="stable")
        keys = means.keys.iloc[rising].reset_index(drop=True)
        means = replace(means, keys=keys, cells=means.cells[rising])
    names = [":".join(map(level_label, row)) for row in means.keys.itertuples(index=False)]
    labels = [f"{later}-{earlier}" for i, earlier in enumerate(names) for later in names[i + 1 :]]
    weights = -contrasts_of("pairwise", MeanLabels(means.keys)).weights
    return contrasted(means, [Contrasts(labels, weights)], "tukey")
