"""Choosing a factor's contrasts inside a formula, in R's words or in patsy's."""

from dataclasses import replace

from linreg.errors import whole_number
from linreg.expressions.contrasts import Contrast, contrast_from
from linreg.expressions.functions.factors import factor
from linreg.expressions.learning import Learn
from linreg.expressions.values import Function, Value
from linreg.sources.columns import Coded


def with_contrast(
    learn: Learn, x: Value, contr: Value = None, *, levels: Value = None, base: Value = None
) -> Coded:
    """R's and patsy's `C`."""
    contrast = None if contr is None else contrast_from(contr)
    if base is not None and contrast in (None, Contrast("treatment")):
        contrast = treatment_by_position(base=base)
    column = factor(learn, x, levels)
    return replace(column, contrast=contrast or column.contrast)


def named(scheme: str) -> Function:
    """R's `contr.sum(3)` and patsy's `Sum()`. The factor itself tells the number of levels."""
    return lambda n=None: Contrast(scheme)


def treatment_by_level(reference: Value = None) -> Contrast:
    return Contrast("treatment", reference=reference)


def treatment_by_position(n: Value = None, base: Value = 1) -> Contrast:
    """Given the count `n`, R names the columns by number."""
    return Contrast("treatment", base=whole_number("base", base), numbered=n is not None)
