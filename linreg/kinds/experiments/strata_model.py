"""The model that `aov` and `manova` give for a formula with `Error()`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from linreg.errors import LinregError
from linreg.kinds.experiments.responses_fit import response_names
from linreg.kinds.experiments.several import SeveralRegressions
from linreg.report.printout import Part
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.diagnostics.results import HypothesisTest
    from linreg.kinds.experiments.strata_fit import StratifiedFit

BROOMS_NAMES = ["df", "sumsq", "meansq", "statistic", "p.value"]


class StratifiedModel(SeveralRegressions):
    """A split plot or repeated measures: one regression in each stratum of `Error()`.

    >>> fit = aov("bikers ~ workingday + hr + Error(day)", load_data("Bikeshare"))
    >>> fit.anova().index.unique("stratum").tolist()
    ['day', 'Within']
    """

    __slots__ = ()
    _fits: "StratifiedFit"

    def _way_out(self) -> str:
        return (
            "This is for one regression, and Error() makes one in each stratum. The fit has "
            "summary(), anova(), coef(), tidy() and effect_sizes(). For means, "
            "contrasts and residuals, fit one stratum by itself: within subjects, as in "
            "aov('y ~ factor(subject) + time'), and between them, on the subjects' means."
        )

    def _parts(self) -> list[Part]:
        from linreg.kinds.experiments.printouts import strata_lines

        return list(strata_lines(self._fits))

    def _require_one_response(self, verb: str) -> None:
        if len(responses := response_names(self._data)) > 1:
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
            from linreg.kinds.experiments.multivariate import strata_tests

            return strata_tests(self._fits, test or "Pillai")
        from linreg.kinds.experiments.variance_tables import strata_tables

        return strata_tables(self._fits)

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
        names, responses = self._first.design.names, response_names(self._data)
        divisions = {name: stratum.sequential for name, stratum in self._fits.strata.items()}
        parts = {
            name: pd.DataFrame(division.coefficients, names[division.kept], responses)
            for name, division in divisions.items()
        }
        table = Table.of(pd.concat(parts, names=["stratum", "term"]))
        return table if len(responses) > 1 else table.iloc[:, 0].rename(None)

    def tidy(self) -> Table:  # type: ignore[override]
        """The table of variance, with broom's names.

        >>> aov("Sales ~ Urban + Error(ShelveLoc)", Carseats).tidy().columns.tolist()
        ['stratum', 'term', 'df', 'sumsq', 'meansq', 'statistic', 'p.value']
        """
        from linreg.kinds.experiments.variance_tables import strata_tables

        table = strata_tables(self._fits).set_axis(BROOMS_NAMES, axis="columns")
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
        return strata_effect_sizes(self._fits, type, level, alternative)

    def levene_test(
        self, by: str | Sequence[str] | None = None, *, center: str = "median"
    ) -> "HypothesisTest":
        """Refused: the test takes rows to be independent, and those of one subject are not.

        >>> aov("Sales ~ Urban + Error(ShelveLoc)", Carseats).levene_test()
        Traceback (most recent call last):
        linreg.errors.LinregError: levene_test needs independent rows...
        """
        raise LinregError(
            "levene_test needs independent rows, and those that share a group of Error() are not. "
            "Test the subjects' means, or one time by itself, as in "
            "aov('y ~ group', data, subset='time == 1').levene_test()."
        )
