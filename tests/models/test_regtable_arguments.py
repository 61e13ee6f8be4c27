"""What regtable takes as its fits."""

import numpy as np
import pytest

from linreg import LinregError, knnreg, lasso, lm, load_data, pcr, regtable

BOSTON = load_data("Boston")


@pytest.mark.parametrize("fitter", [lasso, pcr, knnreg, lambda *given: lasso(*given).cv()])
def test_a_fit_without_standard_errors_is_told_why_it_has_no_column(fitter):
    fit = fitter("medv ~ lstat + rm", BOSTON)
    for call in (lambda: regtable(fit), lambda: regtable(shrunk=fit)):
        with pytest.raises(LinregError, match=r"no standard errors.*compare"):
            call()


def test_fits_may_come_from_a_generator_or_a_dict_s_values():
    fits = {x: lm(f"medv ~ {x}", BOSTON) for x in ("lstat", "rm")}
    expected = str(regtable(list(fits.values()), stars=False))
    assert str(regtable(fits.values(), stars=np.False_)) == expected
    assert str(regtable(iter(fits.values()), stars=False)) == expected
