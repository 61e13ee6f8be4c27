"""The tables that explain a fit: means, contrasts and slopes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from linreg.arrays import Integers
from linreg.choices import MeansAdjustment
from linreg.errors import LinregError, true_or_false
from linreg.fitting.fitted import Fitted
from linreg.habits import BriefErrors
from linreg.report.escaping import EscapingFrame
from linreg.report.grid import Grid
from linreg.report.printout import Part, TableInParts
from linreg.report.styles import estimates_grid
from linreg.report.table import HEAD_AND_TAIL, MAX_ROWS, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from linreg.inference.means.estimated import KeyedEstimates
    from linreg.inference.means.marginal_means import MarginalMeans


class EstimateTable(BriefErrors, Table):
    """Key columns, then `estimate`, `SE`, `df`, `lower`, `upper`, `statistic` and `p_value`."""

    _metadata = [*Table._metadata, "_estimated"]  # noqa: RUF012 (what pandas pickles)
    _estimated: "KeyedEstimates"

    @classmethod
    def showing(cls, estimated: "KeyedEstimates") -> Self:
        table = cls(estimated.frame())
        notes = [*estimated.notes, f"Confidence level used: {estimated.level:g}"]
        table.__dict__.update(_estimated=estimated, footer="\n".join(notes))
        return table

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Each estimate with its interval. Groups get a colour each or, if many, a panel each.

        >>> lm("Sales ~ ShelveLoc * US", Carseats).emmeans("ShelveLoc", by="US").plot()
        <Figure ...>
        """
        from linreg.plots.pictures.intervals import plot_table

        return plot_table(self._estimated, pd.DataFrame(self), ax)

    def _grid(self, cut: bool = False) -> Grid:
        hidden = ["statistic", "p_value"] if self._estimated.null is None else []
        shown = self.drop(columns=hidden, errors="ignore")
        cut = cut and len(self) > MAX_ROWS
        if cut:
            shown = shown.iloc[HEAD_AND_TAIL]
        grid = replace(estimates_grid(shown), heading=self.heading, footer=self.footer)
        return replace(grid.with_gap(len(self) - len(shown)), labels=None) if cut else grid


class ComparableRows(BriefErrors, EscapingFrame):
    """Means, trends or contrasts. Any rows that pandas picks from them can still be compared."""

    _metadata = ["_estimated", "_means", "_letters"]  # noqa: RUF012 (what pandas passes on)
    _estimated: "KeyedEstimates"
    _means: "MarginalMeans"
    _letters: str | None = None  # the name of a column of compact letters

    @property
    def _constructor(self) -> type[pd.DataFrame]:
        return ComparableRows

    def _places(self) -> Integers:
        """Of these rows among all that were estimated. They are known by their estimates.

        The keys come second, since a level may have been renamed, even to another's name.
        """
        if "_means" in vars(self) and len(self):
            whole = self._estimated.frame()
            keys = list(whole.columns[: self._estimated.keys.shape[1]])
            for names in ([*keys, "estimate"], ["estimate"], keys):
                if {*names} <= {*self.columns}:
                    known, own = (pd.MultiIndex.from_frame(t[names]) for t in (whole, self))
                    if known.equals(own):
                        return np.arange(len(self))
                    if known.is_unique and own.is_unique and own.isin(known).all():
                        return np.asarray(known.get_indexer(own))
        raise LinregError(
            "These must be one or more rows of one table of means or contrasts, each at most once "
            "and with its key columns, as in means[means['feed'] != 'none']."
        )

    def _picked(self) -> tuple["MarginalMeans", "KeyedEstimates"]:
        """These rows, under the names that the table now gives them if those tell them apart."""
        if "_means" in vars(self) and self.equals(self._estimated.frame()):  # as it was made
            return self._means, self._estimated
        places = self._places()
        means, estimated = self._means[places], self._estimated[places]
        names = estimated.frame().columns[: estimated.keys.shape[1]]
        keys = pd.DataFrame(self).reindex(columns=names).reset_index(drop=True)
        if keys.isna().any(axis=None) or keys.duplicated().any():
            return means, estimated
        keys.columns = estimated.keys.columns
        return replace(means, keys=keys), replace(estimated, keys=keys)

    def pairs(
        self, adjust: MeansAdjustment = "tukey", reverse: bool = False, *, by: Any = ...
    ) -> "Means":
        """Every difference of two means; on the response scale of a log or logit, every ratio.

        `adjust` is "tukey", "mvt", "sidak", "scheffe", "none" or a method of `p_adjust`.
        `by` is as for `contrast`.

        >>> lm("Sales ~ ShelveLoc", Carseats).emmeans("ShelveLoc").pairs()
        contrast      estimate    SE  df  lower  upper statistic p_value
        Bad - Good      -4.691 0.348 397 -5.511 -3.871   -13.464 <0.0001
        ...
        """
        return self.contrast("revpairwise" if reverse else "pairwise", adjust=adjust, by=by)

    def contrast(
        self,
        method: str | Mapping[str, Any] = "eff",
        *,
        adjust: MeansAdjustment | None = None,
        ref: Any = None,
        scores: Any = None,
        by: Any = ...,
    ) -> "Means":
        """A family of contrasts, with the adjustment that suits it unless `adjust` names another.

        "pairwise"      all pairs ("tukey")
        "trt.vs.ctrl"   each against the level `ref`, by default the first ("mvt")
        "consec"        each against the one before ("mvt")
        "poly"          linear, quadratic and higher trends in `scores`, by default the levels'
                        values if they are numbers, and else their positions ("none")
        "eff"           each against the average of all ("fdr")
        a dict          names, each with weights in a list or by level ("none")

        `by` names other groups to compare within, or None for none. Of contrasts, by="contrast"
        compares each across the groups, which gives differences of differences.

        >>> means = lm("Sales ~ ShelveLoc", Carseats).emmeans("ShelveLoc")
        >>> means.contrast("trt.vs.ctrl", ref="Medium")["contrast"].tolist()
        ['Bad - Medium', 'Good - Medium']
        """
        from linreg.inference.means.comparisons import compared

        means, _ = self._picked()
        means = means if by is ... else means.grouped_by(by)
        return Means._comparing(*compared(means, method, adjust, ref, scores))

    def letters(self, adjust: MeansAdjustment = "tukey", *, reverse: bool = False) -> "Means":
        """The means in rising order. Those that share a letter in `group` are not shown to differ.

        With `reverse`, the highest comes first and has "a". If a predictor is itself named `group`,
        the letters are in `.group`, as in R.

        >>> lm("wage ~ race", Wage).emmeans("race").letters()["group"].tolist()
        ['a', 'a', 'b', 'b']
        """
        from linreg.inference.means.letters import lettered

        means, estimated = self._picked()
        order, letters, notes = lettered(means, adjust, true_or_false("reverse", reverse))
        table = Means.showing(estimated[order])
        name = ".group" if "group" in table else "group"
        table[name] = letters
        table.__dict__.update(_letters=name, footer="\n".join([table.footer, *notes]))
        table.__dict__.update(_means=means, _estimated=estimated)
        return table

    @property
    def plot(self) -> Any:
        return _PlotsOfRows(self)


class _PlotsOfRows(pd.plotting.PlotAccessor):
    """The plot of means, or with pandas' arguments or without the intervals, pandas' plots."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        has_intervals = {"estimate", "lower", "upper"} <= {*self._parent}
        if has_intervals and not arguments and options.keys() <= {"points", "ax"}:
            return Means.plot(self._parent, **options)
        return super().__call__(*arguments, **options)


class Means(EstimateTable, ComparableRows):
    """Marginal means, trends or contrasts, which can be compared within each of their groups."""

    _metadata = [*Table._metadata, *ComparableRows._metadata]  # noqa: RUF012

    @classmethod
    def _comparing(cls, estimated: "KeyedEstimates", means: "MarginalMeans") -> Self:
        table = cls.showing(estimated)
        table.__dict__.update(_means=means)
        return table

    @classmethod
    def of_grid(cls, means: "MarginalMeans", adjust: MeansAdjustment | None = None) -> Self:
        from linreg.inference.means.comparisons import simultaneous_means

        return cls._comparing(simultaneous_means(means, adjust), means)

    def plot(self, *, points: bool | None = None, ax: "Axes | None" = None) -> "Figure":
        """Each estimate with its interval, and any letters, in the order of the levels.

        `points` draws the responses of the fitted rows too. A table of letters has them by default.

        >>> lm("Sales ~ ShelveLoc", Carseats).emmeans("ShelveLoc").letters().plot()
        <Figure ...>
        """
        from linreg.plots.pictures.intervals import plot_means

        places, table = self._places(), pd.DataFrame(self)
        letters = self._letters if self._letters in table else None
        if letters:
            table, places = table.iloc[places.argsort()], np.sort(places)
        return plot_means(self._means[places], self._estimated, table, letters, points, ax)


class MeansAndContrasts(TableInParts, Means):
    """What "pairwise ~ a" gives: the table of means, which prints with its contrasts below."""

    _metadata = [*Means._metadata, "contrasts"]  # noqa: RUF012
    contrasts: Means

    @property
    def emmeans(self) -> Means:
        """The means alone."""
        return Means.of_grid(self._means)

    def _parts(self) -> Iterable[Part]:
        return [self.emmeans, "", self.contrasts]


def means_table(
    fit: Fitted, specs: Any, by: Any, adjust: MeansAdjustment | None, **options: Any
) -> Means:
    """`adjust` is for the contrasts if the formula asks for some, and else for the means."""
    from linreg.inference.means.marginal_means import marginal_means, requested

    request = requested(specs, by)
    means = marginal_means(fit, request, **options)
    if request.contrast is None:
        return Means.of_grid(means, adjust)
    table = MeansAndContrasts.of_grid(means)
    table.__dict__.update(contrasts=table.contrast(request.contrast, adjust=adjust))
    return table
