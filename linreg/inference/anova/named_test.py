"""R's `test=`: whether a table of tests ends in F or in chi-squared."""

from collections.abc import Sequence

from linreg.errors import LinregError, one_of
from linreg.fitting.fit import Fit

SPELLINGS = {"F": "F", "Chisq": "Chisq", "Chi": "Chisq", "LRT": "Chisq"}


def named_test(test: str | None, fits: Sequence[Fit]) -> str | None:
    """Gives "F" or "Chisq" if the fits allow it, and None if each table is to choose."""
    if test is None:
        return None
    chosen = SPELLINGS[one_of("test", test, SPELLINGS)]
    for fit in fits:
        if fit.sandwich is not None:
            if test.casefold() != ("f" if fit.test_df < float("inf") else "chisq"):
                raise LinregError(
                    "A robust fit has Wald tests: F for lm, and Chisq for glm. Leave test= out."
                )
        elif chosen == "F" and not fit.estimates_dispersion:
            raise LinregError(
                "An F test is for an estimated dispersion, and this family's is 1. Use "
                "test='Chisq', or refit with family='quasibinomial' or 'quasipoisson'."
            )
    return chosen
