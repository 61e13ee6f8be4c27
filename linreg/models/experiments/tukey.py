"""Tukey's honest significant differences, as R's `TukeyHSD` lays them out."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from linreg.inference.summary import call_text
from linreg.models.regression import fits_of
from linreg.report.printout import Part, TableInParts
from linreg.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.inference.means.estimated import Estimated


class HonestDifferences(TableInParts):
    """`diff`, `lwr`, `upr` and `p adj`, indexed by term and comparison."""

    _metadata = [*Table._metadata, "_terms"]  # noqa: RUF012
    _terms: "dict[str, Estimated]"

    @classmethod
    def showing(cls, terms: "dict[str, Estimated]", call: str) -> Self:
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
            f"    {100 * level:g}% family-wise confidence level\n\nFit: {call}"
        )
        table.__dict__.update(_terms=terms, heading=heading)
        return table

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """A panel for each term, with the interval of each difference."""
        from linreg.plots.pictures.intervals import plot_terms

        return plot_terms(self._terms, ax)

    def _parts(self) -> Iterable[Part]:
        yield self.heading
        for term, estimated in self._terms.items():
            rows = self.loc[term].round({"p adj": 7})
            notes = [
                n for n in estimated.notes if not n.startswith(("Adjustment", "Results are av"))
            ]
            yield ""
            yield Table.of(rows.rename_axis(None), heading=f"${term}", footer="\n".join(notes))


def TukeyHSD(
    fit: Any, which: str | Sequence[str] | None = None, *, level: float = 0.95
) -> HonestDifferences:
    """Every pair of levels of each term that is made of factors, or of the terms in `which`.

    It compares marginal means, so unequal cells and covariates are allowed for.

    >>> TukeyHSD(lm("Sales ~ ShelveLoc + Price", Carseats)).index.tolist()
    [('ShelveLoc', 'Good-Bad'), ('ShelveLoc', 'Medium-Bad'), ('ShelveLoc', 'Medium-Good')]
    """
    from linreg.inference.means.tukey import honest_differences

    (fit,) = fits_of([fit])
    return HonestDifferences.showing(honest_differences(fit, which, level), call_text(fit))
