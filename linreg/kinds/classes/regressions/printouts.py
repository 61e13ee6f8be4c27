"""The printouts of nnet's `multinom` and MASS's `polr`, and their table of nested fits."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from linreg.arrays import Floats
from linreg.inference.combinations import combine
from linreg.inference.distributions import chi_squared_tail
from linreg.inference.summary import Summary, call_text, remarks
from linreg.kinds.classes.regressions.fit import ClassFit
from linreg.kinds.classes.regressions.multinomial import MultinomialFit
from linreg.kinds.classes.regressions.ordinal import OrdinalFit
from linreg.report.layouts import coefficient_parts, missingness
from linreg.report.numbers import format_number
from linreg.report.printout import Part
from linreg.report.table import Table, Vector


def by_class(fit: MultinomialFit, values: Floats, footer: str = "") -> Table:
    rows = values.reshape(len(fit.contrasted), -1)
    return Table.of(rows, fit.contrasted, fit.design.names, footer=footer)


def printout(fit: ClassFit, with_errors: bool = False) -> Iterator[Part]:
    link = fit.method if isinstance(fit, OrdinalFit) else "logit"
    yield from ["Call:", call_text(fit, **{} if link == "logit" else {"link": f'"{link}"'}), ""]
    if isinstance(fit, OrdinalFit):
        yield from _slopes_and_thresholds(fit, with_errors)
    elif isinstance(fit, MultinomialFit):
        yield "Coefficients:"
        yield by_class(fit, fit.coefficients)
        if with_errors:
            yield from ["", "Std. Errors:"]
            yield by_class(fit, fit.estimates.errors())
    yield from ["", f"Residual Deviance: {format_number(fit.deviance, 7)}"]
    yield f"AIC: {format_number(fit.aic, 7)}"
    yield from missingness(fit.data.tally.n_missing)
    yield from remarks(fit)


def _slopes_and_thresholds(fit: OrdinalFit, with_errors: bool) -> list[Part]:
    slopes, cuts = slice(fit.n_slopes), slice(fit.n_slopes, None)
    if with_errors:  # that a threshold is zero is no hypothesis of interest, so it gets no p-value
        tests = combine(fit.estimates).tests()
        upper = coefficient_parts({k: v[slopes] for k, v in tests.items()}, fit.names[slopes])
        lower = {name: values[cuts] for name, values in list(tests.items())[:3]}
        return [*upper, "", "Intercepts:", Table.of(lower, fit.names[cuts], style="coefficients")]
    first, second = (Vector.of(fit.coefficients[own], fit.names[own]) for own in (slopes, cuts))
    opening: list[Part] = ["Coefficients:", first] if len(first) else ["No coefficients"]
    return [*opening, "", "Intercepts:", second]


class ClassSummary(Summary[ClassFit]):
    def _layout(self, detached: bool) -> Iterable[Part]:
        return printout(self._fit, with_errors=True)


def likelihood_ratios(fits: Sequence[ClassFit]) -> Table:
    """From the smallest fit up."""
    fits = sorted(fits, key=lambda fit: fit.rank)
    df_residual, deviances = np.array([(fit.df_residual, fit.deviance) for fit in fits]).T
    df, falls = -np.diff([df_residual, deviances], prepend=np.nan)
    columns = {
        "Model": [fit.spec.formula.text.partition(" ~ ")[2] for fit in fits],
        "Resid. df": df_residual,
        "Resid. Dev": deviances,
        "Test": ["", *(f"{i} vs {i + 1}" for i in range(1, len(fits)))],
        "Df": df,
        "LR stat.": falls.clip(0),
        "Pr(Chi)": chi_squared_tail(falls.clip(0), df),
    }
    kinds = "ordinal regression models" if fits[0].function == "polr" else "Multinomial Models"
    heading = f"Likelihood ratio tests of {kinds}\n\nResponse: {fits[0].spec.formula.response}"
    notes = "\n".join(f"Model {i}: {note}" for i, f in enumerate(fits, 1) for note in f.notes)
    return Table.of(columns, range(1, len(fits) + 1), heading=heading, footer=notes, style="sparse")
