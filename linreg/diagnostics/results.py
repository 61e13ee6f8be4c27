"""What the tests of a fit's errors return, and what they ask of the fit."""

from collections.abc import Iterable

from linreg.errors import one_of
from linreg.fitting.fit import Fit
from linreg.inference.anova.tables import formula_text
from linreg.report.layouts import htest_parts
from linreg.report.printout import Exportable, Part


class HypothesisTest(Exportable):
    """A test that prints as R's do. It has `statistic`, `df` and `p_value`.

    >>> test = lm("medv ~ lstat + age", Boston).bptest()
    >>> round(test.statistic, 2), test.df
    (19.69, 2)
    """

    __slots__ = ("_alternative", "_df", "_formula", "_name", "_p_value", "_statistic", "_title")

    def __init__(
        self,
        fit: Fit,
        title: str,
        name: str,
        statistic: float,
        p_value: float,
        df: tuple[float, ...] = (),
        alternative: str = "",
    ) -> None:
        self._title, self._formula, self._name = title, formula_text(fit), name
        self._statistic, self._p_value = float(statistic), float(p_value)
        self._df, self._alternative = df, alternative

    @property
    def statistic(self) -> float:
        """The test statistic."""
        return self._statistic

    @property
    def df(self) -> float | tuple[float, ...] | None:
        """The degrees of freedom: a pair for an F test, and None if the test has none."""
        return self._df[0] if len(self._df) == 1 else self._df or None

    @property
    def p_value(self) -> float:
        """The chance of so extreme a statistic if the assumption holds."""
        return self._p_value

    def _parts(self) -> Iterable[Part]:
        names = ["df"] if len(self._df) == 1 else ["df1", "df2"]
        return htest_parts(
            title=self._title,
            data_name=self._formula,
            statistic_name=self._name,
            statistic=self._statistic,
            parameters=dict(zip(names, self._df, strict=False)),
            p_value=self._p_value,
            alternative=self._alternative,
        )


def directed(alternative: str, greater: float, less: float) -> tuple[float, str]:
    """From the two one-sided p-values: that of the alternative, and its words."""
    found = {
        "greater": (greater, "greater than"),
        "two.sided": (2 * min(greater, less), "not"),
        "less": (less, "less than"),
    }
    return found[one_of("alternative", str(alternative).replace("_", ".").replace("-", "."), found)]


def require_linear(fit: Fit, purpose: str, least_df: int) -> None:
    fit.require_normal_errors(
        f"{purpose} is for lm, whose errors are normal with one variance. "
        "To check a glm, use diagnose() or plot()."
    )
    fit.require_errors(purpose, least_df)
