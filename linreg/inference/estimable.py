"""Which combinations of coefficients a rank-deficient fit can determine."""

from linreg.fitting.fit import Fit


class Estimable:
    def __init__(self, fit: Fit) -> None:
        self.combinations = fit.point_estimates.estimable
        self.rows_of = fit.null_space and fit.null_space.obeyed_by

    @classmethod
    def of(cls, fit: Fit) -> "Estimable":
        return cls(fit)
