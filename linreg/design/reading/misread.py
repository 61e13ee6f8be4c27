"""The one check that the columns of a model mean what they seem to."""

from linreg.design.frame import Tally
from linreg.design.reading.stray_numbers import NumericSample, warn_of_codes
from linreg.design.reading.totals import refuse_totals
from linreg.design.specification import Specification
from linreg.design.variables import FactorSeen, VariablesSeen
from linreg.formula.syntax import Name
from linreg.sources.misread.labels import refuse_misread_text, warn_of_misread_categories


def check_columns(
    spec: Specification, variables: VariablesSeen, sample: NumericSample | None, tally: Tally
) -> None:
    """Look for quantities read as labels, rows of totals, and codes for missing values."""
    for seen in variables.values():
        if isinstance(seen, FactorSeen):
            _check_levels(seen, spec)
    if sample is not None:
        if "subset" not in spec.options and tally.weighted == tally.complete:
            refuse_totals(sample, spec.source, tally.selected)
        warn_of_codes(sample, spec.expressions)


def _check_levels(seen: FactorSeen, spec: Specification) -> None:
    """A call such as factor(x) says that the levels are meant."""
    label, levels, formula = seen.label, seen.levels, spec.formula
    if not isinstance(formula.variables.get(label, formula.response), Name):
        return
    used = [level for level in levels.known if level in levels.occurring]
    if seen.kind == "text":
        refuse_misread_text(label, levels.known, used, levels.recurring)
    elif label in formula.predictors and label not in spec.contrasts:
        warn_of_misread_categories(label, used, levels.recurring)
