"""The confusion matrix and the ROC curve, as users hold them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from linreg.diagnostics.classification import confusion_counts, roc_curve
from linreg.errors import UnavailableError
from linreg.fitting.predictive import Predictive
from linreg.report.grid import Grid, label
from linreg.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Confusion(Table):
    """Counts, with a row for each predicted class and a column for each true class."""

    @classmethod
    def of_fit(cls, fit: Predictive, newdata: Any, threshold: float | None = None) -> Self:
        counts, notes = confusion_counts(fit, newdata, threshold)
        table = cls(counts)
        rates = "Accuracy" if threshold is None else f"Threshold {threshold:g}: accuracy"
        rates += f" {table.accuracy:.4f}"
        if len(table) == 2:
            rates += f", sensitivity {table.sensitivity:.4f}, specificity {table.specificity:.4f}"
        table.__dict__.update(footer="\n".join([rates, *notes]))
        return table

    @property
    def accuracy(self) -> float:
        """The share of all rows that are classified correctly."""
        return self._correct(list(range(len(self))))

    @property
    def sensitivity(self) -> float:
        """The share of the events that are predicted; NaN if there are none."""
        return self._correct([1])

    @property
    def specificity(self) -> float:
        """The share of the other class that is predicted; NaN if there is none of it."""
        return self._correct([0])

    def _correct(self, classes: list[int]) -> float:
        if len(classes) == 1 and len(self) > 2:
            raise UnavailableError("Sensitivity and specificity need two classes. Use accuracy.")
        counts = self.to_numpy(float)
        total = counts[:, classes].sum()
        return float(counts[classes, classes].sum() / total) if total else np.nan

    def _grid(self, cut: bool = False) -> Grid:
        labels = [f"Predicted {label(name)}" for name in self.index]
        names = [f"Truly {label(name)}" for name in self.columns]
        return replace(super()._grid(cut), labels=labels, names=names)


class Roc(Table):
    """`threshold`, `sensitivity` and `specificity`, with the area under the curve in `auc`."""

    _metadata = [*Table._metadata, "auc"]  # noqa: RUF012 (what pandas pickles)
    auc: float

    @classmethod
    def of_fit(cls, fit: Predictive, newdata: Any) -> Self:
        curve, auc, notes = roc_curve(fit, newdata)
        table, footer = cls(curve), "\n".join([f"Area under the curve: {auc:.4f}", *notes])
        table.__dict__.update(auc=auc, footer=footer, _style="frame", _digits=4)
        return table

    def plot(self, *, ax: "Axes | None" = None, label: str | None = None) -> "Figure":
        """The curve. To compare models, draw each on the same `ax` with its own `label`.

        >>> glm("default ~ balance", Default, family="binomial").roc().plot()
        <Figure ...>
        """
        from linreg.plots.drawing.curves import roc_figure

        return roc_figure(self["specificity"], self["sensitivity"], self.auc, label, ax)
