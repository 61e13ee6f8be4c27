"""What users of R's TukeyHSD type. The numbers are R's."""

import pandas as pd
import pytest

from linreg import LinregError, TukeyHSD, aov, glm

DATA = pd.DataFrame({"g": [*"aaabbbccc"], "y": [5.1, 6.2, 7.3, 1, 2, 4, 2, 6.2, 5.1]})


def test_ordered_levels_give_no_negative_difference():
    table = TukeyHSD(aov("y ~ g", DATA), ordered=True)
    assert table["g"].index.tolist() == ["c-b", "a-b", "a-c"]
    assert table["diff"].tolist() == pytest.approx([2.1, 3.86666667, 1.76666667])
    assert "level\n    factor levels have been ordered\n\nFit:" in str(table)


def test_equal_means_print_a_difference_of_zero():
    data = DATA.assign(y=[5.1, 6.2, 7.3, 1, 2, 4, 7.4, 6.2, 5.0])
    assert "\nc-a  0.000000 " in str(TukeyHSD(aov("y ~ g", data)))


def test_conf_level_is_told_its_name_here():
    with pytest.raises(LinregError, match="Use level="):
        TukeyHSD(aov("y ~ g", DATA), conf_level=0.9)


def test_other_steps_of_a_textbook_are_told_the_nearest_thing():
    with pytest.raises(AttributeError, match="emmeans"):
        aov("y ~ g", DATA).model_tables("means")
    with pytest.raises(LinregError, match="quasipoisson"):
        glm("round(y) ~ g", DATA, "poisson").summary(dispersion=2)
