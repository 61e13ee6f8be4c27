"""Draw an ROC curve."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from linreg.plots.drawing.figures import figure
from linreg.plots.drawing.scales import numbers
from linreg.plots.drawing.style import LIMIT, legend, level_color, set_titles, shortened

_CURVE = "linreg ROC"


def roc_figure(
    specificity: ArrayLike, sensitivity: ArrayLike, auc: float, label: str | None, ax: Axes | None
) -> Figure:
    def panel(ax: Axes) -> None:
        curves = [line for line in ax.lines if line.get_gid() == _CURVE]
        if not curves:
            ax.plot([0, 1], [0, 1], **LIMIT)
        name = f"AUC {auc:.3f}" if label is None else f"{shortened(label, 16)}, AUC {auc:.3f}"
        x, y = 1 - numbers(specificity), numbers(sensitivity)
        curves += ax.plot(x, y, color=level_color(len(curves)), gid=_CURVE, label=name)
        set_titles(ax, "ROC curve", "False positive rate (1 - specificity)", "Sensitivity")
        ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
        legend(ax, [(curve, curve.get_label()) for curve in curves])

    return figure([panel], ax)
