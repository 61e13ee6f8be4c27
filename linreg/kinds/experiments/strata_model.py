"""The model that `aov` and `manova` give for a formula with `Error()`."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from linreg.errors import LinregError
from linreg.models.base import Model, Undefined
from linreg.models.linear import LinearModel
from linreg.report.printout import Part
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.kinds.experiments.strata_fit import StratifiedFit

BROOMS_NAMES = ["df", "sumsq", "meansq", "statistic", "p.value"]


class StratifiedModel(Model):
    """A split plot or repeated measures: one regression in each stratum of `Error()`.

    >>> fit = aov("bikers ~ workingday + hr + Error(day)", load_data("Bikeshare"))
    >>> fit.anova().index.unique("stratum").tolist()
    ['day', 'Within']
    """

    __slots__ = ()
    _fit: "StratifiedFit"
    _RECORD = "linreg.kinds.experiments.strata_file"
    cv: Any = Undefined("cv is for one regression, and Error() makes one in each stratum.")

    def _why_not(self, verb: str) -> str:
        if verb == "levene_test":
            return (
                "levene_test needs independent rows, and those that share a group of Error() are "
                "not. Test the subjects' means, or one time by itself, as in "
                "aov('y ~ group', data, subset='time == 1').levene_test()."
            )
        own = ", ".join(name for name in dir(self) if not name.startswith("_"))
        return f"{verb} is for one regression, and Error() makes one in each stratum. It has {own}."

    def _parts(self) -> list[Part]:
        from linreg.kinds.experiments.printouts import strata_lines

        return list(strata_lines(self._fit))

    def _require_one_response(self, verb: str) -> None:
        if len(responses := self._fit.responses) > 1:
            raise LinregError(
                f"{verb} is for one response. Pick one, as in fit.update('{responses[0]} ~ .')."
            )

    def anova(self, *others: Any, test: str | None = None) -> Table:
        """Each term tested in its stratum, in one table indexed by stratum and term.

        From `manova`, or with a `test` such as "Wilks", the tests are multivariate.

        >>> aov("Sales ~ Urban + Error(ShelveLoc)", Carseats).anova().loc["Within", "Df"].tolist()
        [1.0, 396.0]
        """
        if others:
            raise LinregError("Fits with Error() are not compared. anova(fit) tests each term.")
        if self._data.spec.called == "manova" or test not in (None, "F"):
            from linreg.kinds.experiments.multivariate_tests import strata_tests

            return strata_tests(self._fit, test or "Pillai")
        from linreg.kinds.experiments.variance_tables import strata_tables

        return strata_tables(self._fit)

    def summary(self, test: str | None = None) -> Any:
        """The same table as `anova()`. It prints as R's table for each stratum.

        >>> aov("Sales ~ Urban + Error(ShelveLoc)", Carseats).summary()
        Error: ShelveLoc
        ...
        Error: Within
        ...
        """
        return self.anova(test=test)

    def coef(self) -> Any:
        """The coefficients that each stratum can estimate, indexed by stratum and name.

        >>> aov("Sales ~ Urban + Error(ShelveLoc)", Carseats).coef()["Within"].round(3).to_dict()
        {'UrbanYes': 0.143}
        """
        names, responses = self._fit.first.design.names, self._fit.responses
        decompositions = {name: stratum.sequential for name, stratum in self._fit.strata.items()}
        parts = {
            name: pd.DataFrame(decomposition.coefficients, names[decomposition.kept], responses)
            for name, decomposition in decompositions.items()
        }
        table = Table.of(pd.concat(parts, names=["stratum", "term"]))
        return table if len(responses) > 1 else table.iloc[:, 0].rename(None)

    def tidy(self) -> Table:
        """The table of variance, with broom's names.

        >>> aov("Sales ~ Urban + Error(ShelveLoc)", Carseats).tidy().columns.tolist()
        ['stratum', 'term', 'df', 'sumsq', 'meansq', 'statistic', 'p.value']
        """
        from linreg.kinds.experiments.variance_tables import strata_tables

        table = strata_tables(self._fit).set_axis(BROOMS_NAMES, axis="columns")
        return Table.of(table.reset_index(), style="frame")

    def effect_sizes(
        self, type: int | str = 2, *, level: float = 0.95, alternative: str = "greater"
    ) -> Table:
        """As for any linear model, but each term is set against the residuals of its stratum.

        >>> aov("Sales ~ Urban + Error(ShelveLoc)", Carseats).effect_sizes().index.tolist()
        [('ShelveLoc', 'Urban'), ('Within', 'Urban')]
        """
        from linreg.kinds.experiments.effect_sizes import strata_effect_sizes

        self._require_one_response("effect_sizes")
        return strata_effect_sizes(self._fit, type, level, alternative)

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Refit with a changed formula, where a dot is what was there, or with other arguments.

        >>> aov("Sales ~ Error(ShelveLoc)", Carseats).update("~ . + Price").formula
        'Sales ~ Price + Error(ShelveLoc)'
        """
        return LinearModel(self._fit.first).update(formula, **changes)
