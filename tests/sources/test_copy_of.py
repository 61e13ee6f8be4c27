"""The quick copy of a frame is as separate as pandas' own."""

import numpy as np
import pandas as pd
import pytest

from linreg.shortcuts import copy_of

EDITS = {
    "cell": lambda table: table.iloc.__setitem__((0, 0), 9.0),
    "level": lambda table: table.loc.__setitem__((0, "g"), "b"),
    "column": lambda table: table.__setitem__("x", 0.0),
    "new column": lambda table: table.insert(0, "first", 1),
    "dropped column": lambda table: table.pop("x"),
    "index name": lambda table: setattr(table.index, "name", "row"),
    "columns name": lambda table: setattr(table.columns, "name", "variable"),
    "attrs": lambda table: table.attrs["units"].append("kg"),
}


def example():
    table = pd.DataFrame({"x": np.ones(3), "g": pd.Categorical([*"aab"]), "z": np.arange(3.0)})
    table.attrs["units"] = ["m"]
    return table


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("edited", [0, 1])
def test_an_edit_of_either_frame_leaves_the_other(edit, edited):
    frames = [table := example(), copy_of(table)]
    EDITS[edit](frames.pop(edited))
    pd.testing.assert_frame_equal(frames[0], example())
    assert frames[0].attrs == {"units": ["m"]}
