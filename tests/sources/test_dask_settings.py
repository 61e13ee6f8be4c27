from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest

from linreg import lm, load_data

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

from dask.callbacks import Callback  # noqa: E402


def test_fits_in_threads_leave_the_configuration_and_callbacks_alone():
    frame, tasks = dd.from_pandas(load_data("Boston"), 3), []
    with Callback(posttask=lambda key, *_: tasks.append(key)), ThreadPoolExecutor(4) as pool:
        before = deepcopy(dask.config.config), set(Callback.active)
        list(pool.map(lambda _: lm("medv ~ lstat", frame), range(12)))
        assert (dask.config.config, Callback.active) == before
    assert tasks
