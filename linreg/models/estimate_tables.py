"""The tables that explain a fit: means, contrasts and slopes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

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

    _metadata = [*Table._metadata, "_estimated", "_letters"]  # noqa: RUF012 (what pandas pickles)
    _estimated: "KeyedEstimates"
    _letters: str | None = None  # the name of a column of compact letters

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

        return plot_table(self._estimated, pd.DataFrame(self), self._letters, ax)

    def _grid(self, cut: bool = False) -> Grid:
        hidden = ["statistic", "p_value"] if self._estimated.null is None else []
        shown = self.drop(columns=hidden, errors="ignore")
        cut = cut and len(self) > MAX_ROWS
        if cut:
            shown = shown.iloc[HEAD_AND_TAIL]
        grid = replace(estimates_grid(shown), heading=self.heading, footer=self.footer)
        return replace(grid.with_gap(len(self) - len(shown)), labels=None) if cut else grid


class Means(EstimateTable):
    """Marginal means or trends, which can be compared within each of their groups."""

    _metadata = [*EstimateTable._metadata, "_means"]  # noqa: RUF012
    _means: "MarginalMeans"

    @classmethod
    def of_grid(cls, means: "MarginalMeans", adjust: str | None = None) -> Self:
        from linreg.inference.means.comparisons import simultaneous_means

        table = cls.showing(simultaneous_means(means, adjust))
        table.__dict__.update(_means=means)
        return table

    def pairs(self, adjust: str = "tukey", reverse: bool = False) -> EstimateTable:
        """Every difference of two means; on the response scale of a log or logit, every ratio.

        `adjust` is "tukey", "mvt", "sidak", "scheffe", "none" or a method of `p_adjust`.

        >>> lm("Sales ~ ShelveLoc", Carseats).emmeans("ShelveLoc").pairs()
        contrast      estimate    SE  df  lower  upper statistic p_value
        Bad - Good      -4.691 0.348 397 -5.511 -3.871   -13.464 <0.0001
        ...
        """
        return self.contrast("revpairwise" if reverse else "pairwise", adjust=adjust)

    def contrast(
        self,
        method: str | Mapping[str, Any] = "eff",
        *,
        adjust: str | None = None,
        ref: Any = None,
        scores: Any = None,
    ) -> EstimateTable:
        """A family of contrasts, with the adjustment that suits it unless `adjust` names another.

        "pairwise"      all pairs ("tukey")
        "trt.vs.ctrl"   each against the level `ref`, by default the first ("mvt")
        "consec"        each against the one before ("mvt")
        "poly"          linear, quadratic and higher trends in `scores`, by default the levels'
                        values if they are numbers, and else their positions ("none")
        "eff"           each against the average of all ("fdr")
        a dict          names, each with weights in a list or by level ("none")

        >>> means = lm("Sales ~ ShelveLoc", Carseats).emmeans("ShelveLoc")
        >>> means.contrast("trt.vs.ctrl", ref="Medium")["contrast"].tolist()
        ['Bad - Medium', 'Good - Medium']
        """
        from linreg.inference.means.comparisons import compared

        return EstimateTable.showing(compared(self._means, method, adjust, ref, scores))

    def letters(self, adjust: str = "tukey") -> EstimateTable:
        """The means in rising order. Those that share a letter in `group` are not shown to differ.

        If a predictor is itself named `group`, the letters are in `.group`, as in R.

        >>> lm("wage ~ race", Wage).emmeans("race").letters()["group"].tolist()
        ['a', 'a', 'b', 'b']
        """
        from linreg.inference.means.letters import lettered

        order, letters, notes = lettered(self._means, adjust)
        table = EstimateTable.showing(self._estimated[order])
        name = ".group" if "group" in table else "group"
        table[name] = letters
        table.__dict__.update(_letters=name, footer="\n".join([table.footer, *notes]))
        return table


class MeansAndContrasts(TableInParts, Means):
    """What "pairwise ~ a" gives: the table of means, which prints with its contrasts below."""

    _metadata = [*Means._metadata, "contrasts"]  # noqa: RUF012
    contrasts: EstimateTable

    @property
    def emmeans(self) -> Means:
        """The means alone."""
        return Means.of_grid(self._means)

    def _parts(self) -> Iterable[Part]:
        return [self.emmeans, "", self.contrasts]


def means_table(fit: Fitted, specs: Any, by: Any, adjust: str | None, **options: Any) -> Means:
    """`adjust` is for the contrasts if the formula asks for some, and else for the means."""
    from linreg.inference.means.marginal_means import marginal_means, requested

    request = requested(specs, by)
    means = marginal_means(fit, request, **options)
    if request.contrast is None:
        return Means.of_grid(means, adjust)
    table = MeansAndContrasts.of_grid(means)
    table.__dict__.update(contrasts=table.contrast(request.contrast, adjust=adjust))
    return table
