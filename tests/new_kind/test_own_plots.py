"""A kind adds plots of its own, and has those of residuals with no leverages."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from numpy.testing import assert_allclose

from linreg.plots.pictures import OF_RESIDUALS, picture
from tests.new_kind.lad import lad

ROWS = pd.DataFrame(np.random.default_rng(1).normal(size=(25, 2)), columns=["x", "y"])


def named_terms(request):
    return [lambda ax: ax.set_title(" ".join(request.terms))]


def test_own_plots_stand_beside_those_of_residuals():
    model, known = lad("y ~ x", ROWS), OF_RESIDUALS | {"own": named_terms}
    figure = picture(known, model._fit, list(known), "x", None, 0.95, None)
    pyplot.close(figure)
    fitted = model.predict(ROWS)
    assert_allclose(figure.axes[0].collections[0].get_offsets(), np.c_[fitted, ROWS.y - fitted])
    assert [len(figure.axes), figure.axes[-1].get_title()] == [len(known), "x"]
