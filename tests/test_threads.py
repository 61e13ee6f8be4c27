from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from linreg import LinregError, lm
from linreg.threads import _libraries, one_thread


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_the_limit_lasts_until_the_last_user_leaves():
    with threadpool_limits(2):
        before = blas_threads()
        first, second = one_thread(10**6), one_thread(10**6)
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert set(blas_threads()) <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_a_fit_leaves_the_threads_as_it_found_them_even_when_it_fails():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 3)), columns=["x", "z", "y"])
    with threadpool_limits(2):
        before = blas_threads()
        lm("y ~ x + z", data).hatvalues()
        with pytest.raises(LinregError):
            lm("y ~ I(x * 1e200):I(z * 1e200)", data)
        assert blas_threads() == before


@pytest.mark.parametrize("nth_call", range(2 * len(_libraries())))
def test_ctrl_c_while_the_limit_is_set_or_lifted(monkeypatch, nth_call):
    calls = count()

    def interrupted(set_threads, n):
        if next(calls) == nth_call:
            raise KeyboardInterrupt
        set_threads(n)

    with threadpool_limits(2):
        before = blas_threads()
        for library in _libraries():
            monkeypatch.setattr(
                library, "set_num_threads", partial(interrupted, library.set_num_threads)
            )
        with pytest.raises(KeyboardInterrupt), one_thread(10**6):
            pass
        assert blas_threads() == before
