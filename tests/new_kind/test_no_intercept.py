"""A kind whose coefficients are not the model matrix's columns, as Cox's have no intercept."""

from dataclasses import dataclass

import numpy as np
from numpy.testing import assert_allclose

from linreg import lm, load_data
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.models.estimated import EstimatedModel


@dataclass(frozen=True, eq=False)
class SlopesFit(Fitted):
    function = "slopes"

    data: object
    estimates: Estimates

    def refit(self, data):
        return self

    @property
    def names(self):
        return self.design.names[1:]

    @property
    def assign(self):
        return self.design.assign[1:]

    @property
    def column_estimates(self):
        return self.estimates.mapped(lambda b: np.concatenate([0 * b[:1], b]))


def test_what_needs_no_intercept_is_as_in_the_model_that_has_one():
    linear = lm("Sales ~ ShelveLoc * Price", load_data("Carseats"))
    slopes = EstimatedModel(SlopesFit(linear._data, linear._fit.estimates.mapped(lambda b: b[1:])))
    for verb in (
        lambda fit: fit.emmeans("ShelveLoc").pairs(),
        lambda fit: fit.emtrends("ShelveLoc", var="Price"),
        lambda fit: fit.avg_slopes(),
        lambda fit: fit.delta_method("ShelveLocGood / Price"),
    ):
        assert_allclose(verb(slopes).loc[:, "estimate":], verb(linear).loc[:, "estimate":])
    found, expected = (fit.linear_hypothesis("Price = -0.05")["F"] for fit in (slopes, linear))
    assert_allclose(found, expected)
