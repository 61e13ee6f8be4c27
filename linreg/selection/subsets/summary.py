"""leaps' summary of a subset search."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.formula.syntax import wrapped
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table
from linreg.selection.subsets.criteria import Criteria
from linreg.selection.subsets.search import Search


class SubsetsSummary(Exportable):
    """The table of stars. Each figure is in leaps' definition, and indexed by size.

    >>> regsubsets("Salary ~ .", Hitters, nvmax=3).summary().rsq.round(3).tolist()
    [0.321, 0.425, 0.451]
    """

    __slots__ = ("_criteria", "_search")

    def __init__(self, search: Search) -> None:
        self._search, self._criteria = search, Criteria(search)

    @property
    def which(self) -> Table:
        """Whether each subset has each predictor."""
        search, order = self._search, self._order
        which, names = search.which[:, order], [search.candidates.names[j] for j in order]
        if search.data.design.intercept:
            which, names = (
                np.hstack([np.ones((len(which), 1), bool), which]),
                ["(Intercept)", *names],
            )
        return Table.of(which, self._search.sizes, names)

    @property
    def rss(self) -> pd.Series:
        """The residual sum of squares."""
        return self._criteria.named("rss")

    @property
    def rsq(self) -> pd.Series:
        """R-squared."""
        return self._criteria.named("rsq")

    @property
    def adjr2(self) -> pd.Series:
        """Adjusted R-squared."""
        return self._criteria.named("adjr2")

    @property
    def cp(self) -> pd.Series:
        """Mallows' RSS / s² - n + 2p, with s² from the full model and p coefficients."""
        return self._criteria.named("cp")

    @property
    def bic(self) -> pd.Series:
        """n log(RSS / TSS) + p log(n)."""
        return self._criteria.named("bic")

    @property
    def _order(self) -> Integers:
        """leaps lists what is forced in first, and what is forced out last."""
        return np.argsort(1 * self._search.forced_out - self._search.forced_in, kind="stable")

    def _parts(self) -> Iterable[Part]:
        search, order = self._search, self._order
        places = np.arange(len(search.size)) - np.searchsorted(search.size, search.size) + 1
        rows = [f"{size}  ( {place} )" for size, place in zip(search.size, places, strict=True)]
        yield from search_parts(search, order)
        stars = np.where(search.which[:, order], '"*"', '" "')
        yield Table.of(stars, rows, [search.candidates.names[j] for j in order], style="text")
        yield from filter(None, [self._criteria.caveat])


def search_parts(search: Search, order: Integers | slice = slice(None)) -> list[Part]:
    spec, rules = search.data.spec, search.rules
    arguments = [spec.formula.written, *(f"{name} = {text}" for name, text in spec.shown.items())]
    forced = np.column_stack([search.forced_in, search.forced_out])
    return [
        "Subset selection object",
        wrapped(f"Call: regsubsets({', '.join(arguments)})"),
        f"{len(search.candidates.names)} Variables "
        + " (and intercept)" * search.data.design.intercept,
        Table.of(
            forced[order], np.array(search.candidates.names)[order], ["Forced in", "Forced out"]
        ),
        f"{rules.nbest} subsets of each size up to {search.size[-1]}",
        f"Selection Algorithm: {rules.method}",
    ]
