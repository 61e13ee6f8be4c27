"""A reader that follows docs/format.md, with none of linreg's code, predicts what the fit does."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline, CubicSpline
from scipy.special import ndtr

from linreg import glm, lm
from linreg.storage import container
from tests.storage.saved import table

DATA = table()
NEW = pd.DataFrame({"x": [-2, 1.5, 4, 8.5, 13], "w": 1.5, "z": 0.25})


def document_of(fit, tmp_path):
    fit.save(tmp_path / "fit")
    return container.read(tmp_path / "fit")


def null_basis(matrix):
    return np.linalg.qr(matrix.T, mode="complete")[0][:, len(matrix) :]


def straight_past(ends, spline, x):
    inside = x.clip(*ends)
    return spline(inside) + (x - inside)[:, None] * spline(inside, 1)


def spline_columns(function, knots, ends, x):
    if function in ("bs", "ns"):
        cubic = BSpline(
            np.r_[[ends[0]] * 4, knots, [ends[1]] * 4], np.eye(len(knots) + 4)[:, 1:], 3
        )
        if function == "bs":
            return cubic(x)
        return straight_past(ends, cubic, x) @ null_basis(cubic(ends, 2))
    knots = np.r_[ends[0], knots, ends[1]]
    if function == "cr":
        return straight_past(ends, CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), x)
    values = np.eye(len(knots) - 1)
    return CubicSpline(knots, np.vstack([values, values[0]]), bc_type="periodic")(x)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize(
    "term",
    ["bs(x, 5)", "ns(x, 4)"]
    + [f"{f}(x, df = 4{more})" for f in ("cr", "cc") for more in ("", ", constraints = 'center'")],
)
def test_splines(term, tmp_path):
    fit = lm(f"y ~ 0 + {term}", DATA)
    document = document_of(fit, tmp_path)
    placed, *centred = (entry for entry in document["model"]["learned"] if entry["of"] != "x")
    columns = spline_columns(term[:2], placed["knots"], placed["boundary"], NEW["x"].to_numpy())
    for entry in centred:
        columns = columns @ null_basis(entry["basis_means"])
    np.testing.assert_allclose(columns @ document["coefficients"], fit.predict(NEW))


MEANS = {
    "logit": lambda eta: 1 / (1 + np.exp(-eta)),
    "probit": ndtr,
    "cloglog": lambda eta: 1 - np.exp(-np.exp(eta)),
    "cauchit": lambda eta: 0.5 + np.arctan(eta) / np.pi,
}


@pytest.mark.parametrize("link", MEANS)
def test_links_and_both_kinds_of_offset(link, tmp_path):
    fit = glm("answer ~ x + offset(log(w))", DATA, "binomial", link=link, offset="z / 9")
    document = document_of(fit, tmp_path)
    intercept, slope = document["coefficients"]
    eta = intercept + slope * NEW["x"] + np.log(NEW["w"]) + NEW["z"] / 9
    means = MEANS[document["family"]["link"]](eta)
    np.testing.assert_allclose(means, fit.predict(NEW, type="response"))
