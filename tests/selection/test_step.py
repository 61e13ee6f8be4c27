import numpy as np
import pytest

from linreg import lm


@pytest.mark.parametrize("k", [np.int64(2), np.float32(2), np.float64(2)])
def test_step_takes_a_numpy_charge(k, made_up):
    assert lm("y ~ a + e + f", made_up).step(k=k).formula == "y ~ a + f"


def test_a_term_outside_the_upper_scope_may_go_but_not_come_back(made_up, capsys):
    assert lm("y ~ a + e", made_up).step("~ a + f", trace=True).formula == "y ~ a + f"
    assert "+ e " not in capsys.readouterr().out.replace("~ a + e", "")


def test_step_keeps_the_contrasts_and_the_sandwich_and_prints_nothing(made_up, capsys):
    chosen = lm("y ~ a + e + f", made_up, contrasts={"f": "sum"}).robust("HC1").step()
    assert chosen.vcov().equals(
        lm("y ~ a + f", made_up, contrasts={"f": "sum"}).robust("HC1").vcov()
    )
    assert not capsys.readouterr().out
