"""Tukey's honest significant differences, as R's `TukeyHSD` lays them out."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from linreg.habits import hinting
from linreg.inference.summary import call_text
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
            notes = [
                n for n in estimated.notes if not n.startswith(("Adjustment", "Results are av"))
            ]
            yield ""
            yield Table.of(rows.rename_axis(None), heading=f"${term}", footer="\n".join(notes))


@hinting(conf_level="level=")
def TukeyHSD(
    fit: Any,
    which: str | Sequence[str] | None = None,
    *,
    level: float = 0.95,
    ordered: bool = False,
) -> HonestDifferences:
    """Every pair of levels of each term that is made of factors, or of the terms in `which`.

    It compares marginal means, so unequal cells and covariates are allowed for.
    `ordered=True` sorts the levels by their means, so that no difference is negative.

    >>> TukeyHSD(lm("Sales ~ ShelveLoc + Price", Carseats)).index.tolist()
    [('ShelveLoc', 'Good-Bad'), ('ShelveLoc', 'Medium-Bad'), ('ShelveLoc', 'Medium-Good')]
    """
    from linreg.inference.means.tukey import honest_differences

    (fit,) = fits_of([fit])
    return HonestDifferences.showing(
        honest_differences(fit, which, level, ordered), call_text(fit), bool(ordered)
    )
