"""The model that `aov` and `manova` give for a formula with `Error()`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from linreg.choices import TestName
from linreg.errors import LinregError, held_warnings
from linreg.models.base import Model, Undefined
from linreg.models.estimated import EstimatedModel
from linreg.models.linear import LinearModel
from linreg.report.printout import Part
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.kinds.experiments.strata_fit import StratifiedFit
    from linreg.models.estimate_tables import Means

BROOMS_NAMES = ["df", "sumsq", "meansq", "statistic", "p.value"]


class StratifiedModel(Model):
    """A split plot or repeated measures: one regression in each stratum of `Error()`.

    >>> fit = aov("bikers ~ hr + Error(day)", load_data("Bikeshare"))
    >>> fit.anova().index.unique("stratum").tolist()
    ['day', 'Within']
    """

    __slots__ = ()
    _fit: "StratifiedFit"
    _RECORD = "linreg.kinds.experiments.strata_file"
    cv: Any = Undefined("cv is for one regression, and Error() makes one in each stratum.")
    score: Any = Undefined()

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

    def anova(self, *others: Any, test: TestName | None = None) -> Table:
        """Each term tested in its stratum, in one table indexed by stratum and term.

        From `manova`, or with a `test` such as "Wilks", the tests are multivariate.

        >>> aov("Sales ~ Price + Error(ShelveLoc)", Carseats).anova().loc["Within", "Df"].tolist()
        [1.0, 396.0]
        """
        if others:
            raise LinregError("Fits with Error() are not compared. anova(fit) tests each term.")
        if self._data.spec.called == "manova" or test not in (None, "F"):
            from linreg.kinds.experiments.multivariate_tests import strata_tests

            return strata_tests(self._fit, test or "Pillai")
        from linreg.kinds.experiments.variance_tables import strata_tables

        return strata_tables(self._fit)

    def summary(self, test: TestName | None = None) -> Any:
        """The same table as `anova()`. It prints as R's table for each stratum.

        >>> aov("Sales ~ Price + Error(ShelveLoc)", Carseats).summary()
        Error: ShelveLoc
        ...
        Error: Within
        ...
        """
        return self.anova(test=test)

    def coef(self) -> Any:
        """The coefficients that each stratum can estimate, indexed by stratum and name.

        >>> aov("Sales ~ Price + Error(ShelveLoc)", Carseats).coef()["Within"].round(3).to_dict()
        {'Price': -0.057}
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

        >>> aov("Sales ~ Price + Error(ShelveLoc)", Carseats).tidy().columns.tolist()
        ['stratum', 'term', 'df', 'sumsq', 'meansq', 'statistic', 'p.value']
        """
        from linreg.kinds.experiments.variance_tables import strata_tables

        table = strata_tables(self._fit).set_axis(BROOMS_NAMES, axis="columns")
        return Table.of(table.reset_index(), style="frame")

    def effect_sizes(
        self,
        type: int | str = 2,
        *,
        level: float = 0.95,
        alternative: Literal["greater", "two.sided"] = "greater",
    ) -> Table:
        """As for any linear model, but each term is set against the residuals of its stratum.

        >>> aov("Sales ~ Price + Error(ShelveLoc)", Carseats).effect_sizes().index.tolist()
        [('ShelveLoc', 'Price'), ('Within', 'Price')]
        """
        from linreg.kinds.experiments.effect_sizes import is_in_cell_means, strata_effect_sizes

        self._require_one_response("effect_sizes")
        with held_warnings():  # the fit has given its own
            model = self.update("~ . + 1") if is_in_cell_means(self._data.design) else self
        return strata_effect_sizes(model._fit, type, level, alternative)

    def sphericity(self) -> Table:
        """Mauchly's test, and the Greenhouse-Geisser and Huynh-Feldt corrections of each F test.

        It has a row for each term within subjects that has two or more contrasts.

        >>> d = {"id": [*"aaabbbccc"], "t": [*"xyz"] * 3, "y": [1, 3, 4, 2, 5, 9, 0, 1, 5]}
        >>> aov("y ~ t + Error(id / t)", d).sphericity().columns.tolist()
        ['W', 'p_value', 'GG', 'p_GG', 'HF', 'p_HF']
        """
        from linreg.kinds.experiments.variance_tables import sphericity_table

        self._require_one_response("sphericity")
        return sphericity_table(self._fit)

    def emmeans(self, specs: str | Sequence[str], **options: Any) -> "Means":
        """As for any linear model, but each mean and contrast has the error of its own strata.

        >>> d = {"id": [*"aabbcc"], "time": ["early", "late"] * 3, "y": [1, 3, 2, 5, 7, 8]}
        >>> aov("y ~ time + Error(id / time)", d).emmeans("time").pairs()["df"].tolist()
        [2.0]
        """
        return self._estimated("emmeans").emmeans(specs, **options)

    def _estimated(self, verb: str) -> EstimatedModel[Any]:
        from linreg.kinds.experiments.strata_estimates import combined_strata

        self._require_one_response(verb)
        return EstimatedModel(combined_strata(self._fit))

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Refit with a changed formula, where a dot is what was there, or with other arguments.

        >>> aov("Sales ~ Error(ShelveLoc)", Carseats).update("~ . + Price").formula
        'Sales ~ Price + Error(ShelveLoc)'
        """
        return LinearModel(self._fit.first).update(formula, **changes)
