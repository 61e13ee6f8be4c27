"""The tables that explain a fit: means, contrasts and slopes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from linreg.choices import MeansAdjustment
from linreg.errors import LinregError, true_or_false
from linreg.fitting.fitted import Fitted
from linreg.habits import BriefErrors
from linreg.report.estimates import estimates_grid
from linreg.report.grid import Grid
from linreg.report.printout import Part, TableInParts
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

        return plot_table(self._estimated, pd.DataFrame(self), None, None, ax)

    def _grid(self, cut: bool = False) -> Grid:
        hidden = ["statistic", "p_value"] if self._estimated.null is None else []
        shown = self.drop(columns=hidden, errors="ignore")
        cut = cut and len(self) > MAX_ROWS
        if cut:
            shown = shown.iloc[HEAD_AND_TAIL]
        grid = replace(estimates_grid(shown), heading=self.heading, footer=self.footer)
        return replace(grid.with_gap(len(self) - len(shown)), labels=None) if cut else grid


class ComparableTable(EstimateTable):
    """Means, trends or contrasts, which can be compared within each of their groups."""

    _metadata = [*EstimateTable._metadata, "_means"]  # noqa: RUF012
    _means: "MarginalMeans"

    def pairs(
        self, adjust: MeansAdjustment = "tukey", reverse: bool = False, *, by: Any = ...
    ) -> "ComparableTable":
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
    ) -> "ComparableTable":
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

        means = self._means if by is ... else self._means.grouped_by(by)
        tested, contrasts = compared(means, method, adjust, ref, scores)
        table = ComparableTable.showing(tested)
        table.__dict__.update(_means=contrasts)
        return table


class MeansToPlot(EstimateTable):
    _metadata = [*ComparableTable._metadata, "_letters", "_order"]  # noqa: RUF012
    _means: "MarginalMeans"
    _letters: str | None = None  # the name of a column of compact letters
    _order: Any = slice(None)  # that puts its rows back in the order of the levels
    _fit: Fitted | None = None  # a pickle leaves it out

    def plot(self, *, points: bool | None = None, ax: "Axes | None" = None) -> "Figure":
        """Each mean with its interval, and any letters, in the order of the levels.

        `points` draws the fitted rows' responses too. By default a table of letters has them.

        >>> lm("Sales ~ ShelveLoc", Carseats).emmeans("ShelveLoc").letters().plot()
        <Figure ...>
        """
        from linreg.plots.pictures.intervals import plot_table, raw_points

        shown = raw_points(self._fit, self._means) if points else None
        if points is None and self._letters:
            with suppress(LinregError):
                shown = raw_points(self._fit, self._means)
        table = pd.DataFrame(self).iloc[self._order]
        return plot_table(self._estimated, table, self._letters, shown, ax)


class Means(MeansToPlot, ComparableTable):
    """Marginal means or trends. Those that a mask picks, as in means[means.dose > 0], are too."""

    @classmethod
    def of_grid(cls, means: "MarginalMeans", adjust: str | None = None, fit: Any = None) -> Self:
        from linreg.inference.means.comparisons import simultaneous_means

        table = cls.showing(simultaneous_means(means, adjust))
        table.__dict__.update(_means=means, _fit=fit)
        return table

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        is_of_rows = isinstance(found, pd.DataFrame) and found.columns.equals(self.columns)
        if not (is_of_rows and len(found) and self.shape == self._estimated.frame().shape):
            return found
        rows = self.index.get_indexer(found.index)
        table = Means.showing(self._estimated[rows])
        table.index = found.index
        table.__dict__.update(_means=self._means[rows], _fit=self._fit)
        return table if table.equals(found) else found  # which it is not, if it was edited

    def letters(self, adjust: MeansAdjustment = "tukey", *, reverse: bool = False) -> MeansToPlot:
        """The means in rising order. Those that share a letter in `group` are not shown to differ.

        With `reverse`, the highest comes first and has "a". If a predictor is itself named `group`,
        the letters are in `.group`, as in R.

        >>> lm("wage ~ race", Wage).emmeans("race").letters()["group"].tolist()
        ['a', 'a', 'b', 'b']
        """
        from linreg.inference.means.letters import lettered

        order, letters, notes = lettered(self._means, adjust, true_or_false("reverse", reverse))
        table = MeansToPlot.showing(self._estimated[order])
        name = ".group" if "group" in table else "group"
        table[name] = letters
        table.__dict__.update(_letters=name, footer="\n".join([table.footer, *notes]))
        table.__dict__.update(_means=self._means, _order=order.argsort(), _fit=self._fit)
        return table


class MeansAndContrasts(TableInParts, Means):
    """What "pairwise ~ a" gives: the table of means, which prints with its contrasts below."""

    _metadata = [*Means._metadata, "contrasts"]  # noqa: RUF012
    contrasts: ComparableTable

    @property
    def emmeans(self) -> Means:
        """The means alone."""
        return Means.of_grid(self._means, fit=self._fit)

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
        return Means.of_grid(means, adjust, fit)
    table = MeansAndContrasts.of_grid(means, fit=fit)
    table.__dict__.update(contrasts=table.contrast(request.contrast, adjust=adjust))
    return table
