import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import TukeyHSD, glm, lm
from linreg.inference.means.largest_t import LargestT, range_tails
from linreg.labels import level_label


def table_of(case, data):
    fit = (glm if "family" in case["fit"] else lm)(data=data, **case["fit"])
    means = (fit.emtrends if "var" in case["means"] else fit.emmeans)(**case["means"])
    return means.contrast(**case["contrast"]) if "contrast" in case else means


def test_tables(case, d):
    table, expected = table_of(case, d), np.array(case["values"], dtype=float)
    keys = table.iloc[:, : table.columns.get_loc("estimate")].itertuples(index=False)
    assert [" | ".join(map(level_label, key)) for key in keys] == case["rows"]
    values = table.loc[:, "estimate":].to_numpy()[:, : expected.shape[1]]
    assert_allclose(values, expected, rtol=2e-5, atol=1e-7)


def test_chunks_give_the_same_tables(case, d):
    chunked = table_of(case, lambda: (d.iloc[start : start + 35] for start in (0, 35, 70)))
    pd.testing.assert_frame_equal(pd.DataFrame(chunked), pd.DataFrame(table_of(case, d)), atol=1e-9)


def test_studentized_range(recorded):
    for (means, df), rows in pd.DataFrame(recorded["range"]).groupby(["means", "df"]):
        largest = LargestT(range_tails(means), means * (means - 1) // 2, df)
        assert_allclose(largest.tail(rows["t"].to_numpy()), rows["tail"], atol=5e-7, rtol=0)


def test_multivariate_t(recorded, d):
    means = lm("y ~ factor(dose) + x + z + a", d[:24]).emmeans("dose")
    for case in recorded["multivariate"]:
        options = {"adjust": "mvt", "scores": range(4) if case["method"] == "poly" else None}
        table = means.contrast(case["method"], **options)
        assert_allclose(table["p_value"], case["p_values"], atol=5e-5, rtol=0)
        assert table.equals(means.contrast(case["method"], **options))


def test_tukey_hsd(recorded):
    table = TukeyHSD(lm("len ~ supp * factor(dose)", recorded["teeth"]), level=0.9)
    assert table.index.unique("term").tolist() == [case["term"] for case in recorded["honest"]]
    for case in recorded["honest"]:
        assert table.loc[case["term"]].index.tolist() == case["rows"]
        assert table.loc[case["term"]].to_numpy() == pytest.approx(
            np.array(case["values"]), abs=1e-6
        )
