"""`t_test` and its result (Student 1908; Welch 1947)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, inf, isfinite, sqrt
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import scipy  # which loads scipy.special only when it is used

from linreg.arrays import EPSILON
from linreg.choices import Alternative, NaAction
from linreg.design.matrix import ModelMatrix
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.design.variables import Factor
from linreg.errors import LinregError, fraction, held_warnings, one_of, true_or_false
from linreg.expressions.caller import NOBODY
from linreg.habits import Hinting, hinting
from linreg.inference.distributions import critical_value, two_sided
from linreg.report.layouts import htest_parts, missingness
from linreg.report.numbers import format_number
from linreg.report.printout import Exportable, Part
from linreg.report.table import Vector
from linreg.solve.triangle import Triangle

_RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}
_FORMS = "t_test takes 'y ~ 1', 'y ~ g' for two groups, or 'I(a - b) ~ 1' for pairs."


@dataclass(frozen=True, eq=False, repr=False)
class TTest(Exportable, Hinting):
    """It has `statistic`, `df`, `p_value`, `estimate` and its `se`, and `confint()`.

    >>> round(t_test("mpg ~ 1", Auto, mu=23).p_value, 4)
    0.2587
    """

    _HINTS: ClassVar = {"pvalue": "p_value", "parameter": "df", "conf_int": "confint()"}

    df: float
    se: float  # of the mean, or of the first group's less the second's
    _means: dict[str, float]
    _mu: float
    _alternative: str
    _title: str
    _data_name: str
    _subject: str
    _n_missing: int

    @property
    def estimate(self) -> float | Vector:
        """The mean, or as in R the means of both groups."""
        return self._difference if len(self._means) == 1 else self._table

    @property
    def statistic(self) -> float:
        return (self._difference - self._mu) / self.se

    @property
    def p_value(self) -> float:
        if self._alternative == "two.sided":
            return float(two_sided(self.statistic, self.df))
        sign = 1 if self._alternative == "less" else -1
        return float(scipy.special.stdtr(self.df, sign * self.statistic))

    def confint(self, level: float = 0.95) -> Vector:
        """For the mean, or the first group's less the second's. It is one-sided if the test is.

        >>> t_test("mpg ~ 1", Auto).confint().round(2).tolist()
        [22.67, 24.22]
        """
        if self._alternative == "two.sided":
            margins = critical_value(level, self.df) * np.array([-1, 1])
        else:
            t = scipy.special.stdtrit(self.df, fraction("level", level))
            margins = np.array([-inf, t] if self._alternative == "less" else [-t, inf])
        return Vector.of(self._difference + self.se * margins, ["lower", "upper"])

    @property
    def _difference(self) -> float:
        first, *second = self._means.values()
        return first - sum(second)

    @property
    def _table(self) -> Vector:
        return Vector.of(list(self._means.values()), list(self._means))

    def _parts(self) -> list[Part]:
        null = f"{_RELATIONS[self._alternative]} {format_number(self._mu, 7)}"
        test = htest_parts(
            title=self._title,
            data_name=self._data_name,
            statistic_name="t",
            statistic=self.statistic,
            parameters={"df": self.df},
            p_value=self.p_value,
            alternative=f"true {self._subject} is {null}",
        )
        ends = " " + " ".join(self.confint()._as_column(cut=False).columns[0])
        interval = ["95 percent confidence interval:", ends]
        return [*test, *interval, "sample estimates:", self._table, *missingness(self._n_missing)]


@hinting(paired="a formula such as 'I(a - b) ~ 1'", conf_level="confint(level) of the result")
def t_test(
    formula: str,
    data: Any = None,
    *,
    mu: float = 0,
    var_equal: bool = False,
    alternative: Alternative = "two.sided",
    subset: Any = None,
    na_action: NaAction = "omit",
) -> TTest:
    """Test one mean ("y ~ 1"), two groups' ("y ~ g") or paired columns' ("I(a - b) ~ 1").

    mu: the mean, or the first group's less the second's, under the null hypothesis.
    var_equal: pool the two variances. By default the test is Welch's.
    alternative: "two.sided", "less" or "greater".

    >>> round(t_test("Sales ~ US", Carseats).statistic, 4)
    -3.6956
    """
    if not isinstance(formula, str) and np.ndim(formula):
        raise LinregError(
            f"{_FORMS} For a vector x, write t_test('x ~ 1', {{'x': x}}), and for two samples "
            "t_test('y ~ g', {'y': [*a, *b], 'g': [1] * len(a) + [2] * len(b)})."
        )
    if not (isinstance(mu, Real) and isfinite(mu)):
        raise LinregError(f"mu must be one finite number; got {mu!r}.")
    alternative = one_of("alternative", str(alternative).replace("-", "."), _RELATIONS)
    pooled = true_or_false("var_equal", var_equal)
    rows, samples = read(specify(formula, data, subset=subset, na_action=na_action), _samples)
    response, labels = str(rows.spec.formula.response), list(rows.design.variables)
    if labels and not rows.design.factors:
        with held_warnings():  # the first reading gave them
            rows, samples = read(rows.spec.updated(f"~ factor({labels[0]})", {}, NOBODY), _samples)
    if labels and len(samples) != 2:
        raise LinregError(
            f"t_test compares two groups, and {labels[0]} has {len(samples):,}. Pick two with "
            "subset=, or use aov. For paired columns, write 'I(a - b) ~ 1'."
        )
    sizes, triangles = zip(*(samples[code] for code in sorted(samples)), strict=True)
    means = [float(triangle.means[1]) for triangle in triangles]
    se, df = _error(sizes, [abs(float(t.factor[1, 1])) for t in triangles], pooled)
    if not se > 10 * EPSILON * max(map(abs, means)):
        raise LinregError(
            f"{response} is constant{' in each group' * bool(labels)}, so it has no t."
        )
    names, words = ["mean of x"], ("One Sample t-test", response, "mean")
    if labels:
        groups = [f"group {name}" for name in next(iter(rows.design.factors.values())).names(True)]
        names = [f"mean in {group}" for group in groups]
        title = "Welch " * (not pooled) + "Two Sample t-test"
        subject = f"difference in means between {' and '.join(groups)}"
        words = title, f"{response} by {labels[0]}", subject
    estimates = dict(zip(names, means, strict=True))
    return TTest(df, se, estimates, float(mu), alternative, *words, rows.tally.n_missing)


def _samples(matrix: ModelMatrix) -> dict[int, tuple[int, Triangle | None]]:
    """The size of each group, and the triangle of its [1, y]."""
    design, frame = matrix.design, matrix.frame
    response = design.response
    if isinstance(response, Factor) and response.levels != (False, True):
        raise LinregError(f"{response.label} is not numeric. The groups go on the right: 'y ~ g'.")
    if len(design.variables) > 1 or frame.y.ndim > 1 or frame.offset is not None:
        raise LinregError(f"{_FORMS} For more, use lm.")
    codes = next((frame.values[label] for label in design.factors), np.zeros(len(frame), int))
    plain = replace(design, terms=())
    groups = {code: frame[codes == code] for code in np.unique(codes).tolist()}
    return {
        code: (len(own), ModelMatrix(plain, own).triangle(own.y, weights=None))
        for code, own in groups.items()
    }


def _error(sizes: Sequence[int], spreads: list[float], pooled: bool) -> tuple[float, float]:
    """The standard error and its degrees of freedom, from the roots of the sums of squares."""
    df = sum(sizes) - len(sizes)
    if not df or (min(sizes) < 2 and not pooled):
        raise LinregError("There are too few rows for a variance: each group needs two.")
    if pooled or len(sizes) == 1:
        return hypot(*spreads) * sqrt(sum(1 / n for n in sizes) / df), df
    errors = [spread / sqrt(n * (n - 1)) for spread, n in zip(spreads, sizes, strict=True)]
    if not (se := hypot(*errors)):
        return se, df
    return se, 1 / sum((error / se) ** 4 / (n - 1) for error, n in zip(errors, sizes, strict=True))
