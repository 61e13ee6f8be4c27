"""Tukey's (1953) honest significant differences, as R's `TukeyHSD` lays them out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from linreg.errors import LinregError, nearest_or_all
from linreg.fitting.fitted import Fitted
from linreg.inference.summary import call_text
from linreg.kinds.experiments.strata_model import StratifiedModel
from linreg.labels import level_label
from linreg.models.estimated import fits_of
from linreg.report.numbers import zap_small
from linreg.report.printout import Part, TableInParts
from linreg.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.inference.means.estimated import KeyedEstimates


class HonestDifferences(TableInParts):
    """`diff`, `lwr`, `upr` and `p adj`, indexed by term and comparison."""

    _metadata = [*Table._metadata, "_terms"]  # noqa: RUF012
    _terms: "dict[str, KeyedEstimates]"

    @classmethod
    def showing(cls, terms: "dict[str, KeyedEstimates]", call: str, ordered: bool) -> Self:
        parts = {
            term: pd.DataFrame(
                {"diff": e.estimate, "lwr": e.lower, "upr": e.upper, "p adj": e.p_value},
                pd.Index(e.keys["contrast"]),
            )
            for term, e in terms.items()
        }
        table = cls(pd.concat(parts, names=["term", "comparison"]))
        level = next(iter(terms.values())).level
        heading = (
            "  Tukey multiple comparisons of means\n"
            f"    {100 * level:g}% family-wise confidence level\n"
            + "    factor levels have been ordered\n" * ordered
            + f"\nFit: {call}"
        )
        table.__dict__.update(_terms=terms, heading=heading)
        return table

    def __getitem__(self, key: Any) -> Any:
        """A term's name picks its rows, as R's `$` does."""
        is_term = isinstance(key, str) and key in self.__dict__.get("_terms", ())
        return self.loc[key] if is_term and key not in self.columns else super().__getitem__(key)

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """A panel for each term, with the interval of each difference."""
        from linreg.plots.pictures.intervals import plot_terms

        return plot_terms(self._terms, ax)

    def _parts(self) -> Iterable[Part]:
        yield self.heading
        for term, estimated in self._terms.items():
            rows = self.loc[term].round({"p adj": 7})
            rows["diff"] = zap_small(rows["diff"], 12)  # or equal means would differ by 1e-15
            yield ""
            yield Table.of(
                rows.rename_axis(None), heading=f"${term}", footer="\n".join(estimated.notes)
            )


def TukeyHSD(
    fit: Any,
    which: str | Sequence[str] | None = None,
    *,
    level: float = 0.95,
    ordered: bool = False,
) -> HonestDifferences:
    """Every pair of levels of each term that is made of factors, or of the terms in `which`.

    It compares marginal means, so unequal cells and covariates are allowed for.
    After `Error()`, each difference has the error of its own strata.
    `ordered=True` sorts the levels by their means, so that no difference is negative.

    >>> TukeyHSD(lm("Sales ~ ShelveLoc + Price", Carseats)).index.tolist()
    [('ShelveLoc', 'Good-Bad'), ('ShelveLoc', 'Medium-Bad'), ('ShelveLoc', 'Medium-Good')]
    """
    (fit,) = fits_of([fit._estimated("TukeyHSD") if isinstance(fit, StratifiedModel) else fit])
    return HonestDifferences.showing(
        _honest_differences(fit, which, level, ordered), call_text(fit), bool(ordered)
    )


def _honest_differences(
    fit: Fitted, which: Any, level: float, ordered: bool
) -> "dict[str, KeyedEstimates]":
    from linreg.inference.means.marginal_means import names_given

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


def _differences(
    fit: Fitted, term: tuple[str, ...], level: float, ordered: bool
) -> "KeyedEstimates":
    """The pairs are in emmeans' order, but each is the later level less the earlier."""
    from linreg.inference.means.comparisons import check_size, contrasted
    from linreg.inference.means.contrasts import Contrasts, differences
    from linreg.inference.means.marginal_means import Request, marginal_means

    means = marginal_means(fit, Request(list(term), []), level=level)
    check_size(means, "pairwise")
    if ordered:
        means = means[np.argsort(means.linear().estimate, kind="stable")]
    names = [":".join(map(level_label, row)) for row in means.keys.itertuples(index=False)]
    earlier, later = np.triu_indices(len(names), 1)
    labels = [f"{names[j]}-{names[i]}" for i, j in zip(earlier, later, strict=True)]
    found = contrasted(means, [Contrasts(labels, differences(later, earlier, len(names)))], "tukey")
    implied = (means.averaging, found.adjustment)  # by the heading
    return replace(found, notes=tuple(note for note in found.notes if note not in implied))
