import io
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

from linreg import LinregError, lm
from linreg.kinds.subsets import drawing as subset_panels
from linreg.plots.drawing import curves as curve_panels
from linreg.plots.drawing import figures
from linreg.plots.drawing import residuals as residual_panels
from linreg.plots.drawing.style import literal, shortened


def panel(ax):
    residual_panels.normal_qq(ax, pd.Series([1.0, 2, 4]))


@pytest.mark.parametrize(("count", "shape"), [(1, (1, 1)), (3, (1, 3)), (4, (2, 2)), (5, (2, 3))])
def test_grid(count, shape):
    figure = figures.figure([panel] * count)
    assert len(figure.axes) == count
    assert figure.axes[0].get_gridspec().get_geometry() == shape
    assert pyplot.get_fignums() == [figure.number]


def test_users_figure_is_returned_at_its_own_size():
    own = pyplot.figure(figsize=(4, 3))
    ax = own.subfigures(1, 2)[0].subplots()
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 41))).add_prefix("x")
    assert lm("x0 ~ .", wide).plot("correlation", ax=ax) is own
    assert list(own.get_size_inches()) == [4, 3]
    assert len(pyplot.get_fignums()) == 1


def test_refusals():
    _, axes = pyplot.subplots(2)
    with pytest.raises(LinregError, match="one panel, but this plot has 2"):
        figures.figure([panel, panel], axes[0])
    with pytest.raises(LinregError, match="one matplotlib Axes"):
        figures.figure([panel], axes)
    with pytest.raises(LinregError, match="would have 0"):
        figures.figure([])
    with pytest.raises(LinregError, match="the model has none"):
        lm("y ~ 1", pd.DataFrame({"y": [1.0, 2]})).plot("correlation")
    assert len(pyplot.get_fignums()) == 1


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_saves_and_pickles_without_touching_rcparams(kind):
    before = dict(matplotlib.rcParams)
    pickle.loads(pickle.dumps(figures.figure([panel]))).savefig(io.BytesIO(), format=kind)
    assert dict(matplotlib.rcParams) == before


def test_users_text_is_literal():
    odd = r"_$\x$ <5%"  # not valid mathtext, so rendering fails if it is parsed
    levels, y = pd.Series([odd] * 2, name=odd), pd.Series([1.0, 2], index=[odd] * 2, name=odd)
    figure = figures.figure(
        [
            lambda ax: curve_panels.fitted_means(
                ax, levels, y, [curve_panels.Curve([odd], [1], group=odd)], levels
            ),
            lambda ax: residual_panels.residuals_against_predictor(ax, y, y),
            lambda ax: subset_panels.chosen_variables(ax, y.to_frame() > 1, y, odd),
        ]
    )
    figure.savefig(io.BytesIO())
    rows = pd.DataFrame({"y": [1.0, 2, 4, 3], odd: [1.0, 3, 2, 5]})
    lm("y ~ .", rows).plot(["coefficients", "correlation", "ellipse"]).savefig(io.BytesIO())
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == odd
    assert not any(text.get_parse_math() for text in figure.findobj(Text) if odd in text.get_text())


def test_a_font_is_found_for_characters_that_the_usual_one_lacks():
    # matplotlib ships STIX, which has this hiragana; DejaVu Sans does not.
    assert len(literal("の")["fontfamily"]) == len(literal("é")["fontfamily"]) + 1


def test_labels_are_shortened_in_the_middle():
    assert shortened(("a", 2)) == "a, 2"
    assert shortened("abcdefghij", 6) == "abc…ij"


def test_a_notebook_shows_each_figure_once():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    cells = [
        "from linreg.plots.drawing.figures import figure\n"
        "panels = [lambda ax: ax.plot([1, 2])]\nfigure(panels)",
        "kept = figure(panels)",
        "kept",
        "from matplotlib import pyplot\nfigure(panels, pyplot.subplots()[1])",
        "figure(panels)\npyplot.show()",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        nbclient.execute(notebook)
    for cell in notebook.cells:
        assert sum("image/png" in output.get("data", {}) for output in cell.outputs) == 1
