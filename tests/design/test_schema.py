"""A schema makes a model matrix with no rows at hand, and a reference grid from its own figures."""

import pickle
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest

from linreg import LinregError, lm
from linreg.inference.means.grid import ReferenceGrid

N = 60


@pytest.fixture
def d():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": random.normal(size=N),
            "x": random.uniform(1, 9, N),
            "z": random.normal(size=N),
            "am": np.tile([0, 1, 1], N // 3),
            "cyl": np.repeat([8, 4, 6, 6], N // 4),
            "g": np.tile(["b", "a", "c", "c", "c"], N // 5),
            "ok": np.tile([True, True, True, False], N // 4),
            "day": pd.date_range("2020-01-01", periods=N),
            "band": pd.cut(random.uniform(size=N), [0, 0.2, 0.4, 1]),
        }
    )


def data_of(formula, data, **options):
    return lm(formula, data, **options)._fit.data


def leaves(value):
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def test_a_schema_has_no_rows(d):
    data = data_of("y ~ poly(x, 2) + g + ns(day, 2)", d, subset=np.arange(50))
    assert not any(np.size(leaf) > 9 for leaf in leaves(data.schema))


def test_a_schema_keeps_what_it_took_from_the_caller(d):
    def twice(v):
        return 2 * v

    k = 3  # noqa: F841
    formula = "y ~ poly(x, 2) + g + twice(z) + I(am / k) + ns(day, 2)"
    data = lm(formula, d, subset=np.arange(50))._fit.data
    assert set(data.schema.scope.constants) == {"k"}
    matrix = pickle.loads(pickle.dumps(data.schema)).matrix(d.drop(columns="y")[:50])
    np.testing.assert_allclose(matrix.whole(), data.in_memory("").whole(), atol=1e-12)


@pytest.mark.parametrize("source", ["memory", "chunks", "dask"])
def test_typical_values_are_those_of_the_fitted_rows(d, source):
    d.loc[0, "y"] = np.nan
    rows, used = d, d[1:]
    if source == "chunks":
        rows = lambda: (d[i : i + 7] for i in range(0, N, 7))  # noqa: E731
    if source == "dask":
        rows = pytest.importorskip("dask.dataframe").from_pandas(d, npartitions=4)
    formula = "y ~ log(x) + am + factor(cyl) + relevel(factor(g), 'c') + ok + day + I(z > 0)"
    typical = data_of(formula, rows).description.typical
    x = typical["x"]
    assert (x.value, x.least, x.most) == pytest.approx(used.x.agg(["mean", "min", "max"]).tolist())
    assert {name: t.values for name, t in typical.items() if t.values} == {
        "am": (0, 1),
        "cyl": (4, 6, 8),
        "g": ("c", "a", "b"),
        "ok": (False, True),
    }
    assert [name for name, t in typical.items() if t.is_factor] == ["cyl", "g", "ok"]
    assert typical["cyl"].counts == (15, 30, 14)
    assert typical["day"].mean == used.day.mean()


def test_only_typical_values_cost_a_pass(d):
    passes = []

    def chunks():
        passes.append(1)
        return iter([d[:30], d[30:]])

    fit = lm("y ~ x + g", chunks)
    passes.clear()
    fit.predict(d)
    assert not passes
    assert fit._fit.data.description is fit._fit.data.description
    assert len(passes) == 1


def crossed(fit, keys, at=None):
    """A grid's keys, and its rows of [X, offset]."""
    grid = ReferenceGrid.of(fit._fit, at)
    cells = grid.crossed([grid.even(key) for key in keys])
    averages = grid.averaged(keys, [grid.even(key) for key in grid.used])
    return grid.table(cells, keys), averages.rows(cells)


def test_a_grid_crosses_its_keys_and_holds_the_rest(d):
    fit = lm("y ~ log(x) * g + z + factor(cyl) + ok + day + band", d)
    typical = fit._fit.data.description.typical
    held = {name: typical[name].value for name in ("cyl", "ok", "band")}
    keys, matrix = crossed(fit, ["x", "g"], {"x": [2, 5], **held})
    assert keys.to_dict("list") == {"x": [2, 5] * 3, "g": list("aabbcc")}
    rows = keys.assign(z=d.z.mean(), cyl=6, ok=True, day=d.day.mean(), band=d.band.mode()[0])
    np.testing.assert_allclose(matrix[:, :-1], fit._fit.data.schema.matrix(rows).whole())


def test_a_grid_with_no_keys_has_one_row(d):
    assert crossed(lm("y ~ 1", d), [])[1][:, :-1].tolist() == [[1]]
    fit = lm("y ~ m", {"y": d.y, "m": d[["x", "z"]]}, offset=d.am.to_numpy() + d.x)
    _, matrix = crossed(fit, [])
    np.testing.assert_allclose(matrix[:, :-1], [[1, d.x.mean(), d.z.mean()]])
    np.testing.assert_allclose(matrix[:, -1], [(d.am + d.x).mean()])


@pytest.mark.parametrize(
    ("at", "message"),
    [({"y": [1]}, "no predictor named"), ({"x": range(2000), "z": range(2000)}, "limit is")],
)
def test_a_grid_refuses(d, at, message):
    with pytest.raises(LinregError, match=message):
        crossed(lm("y ~ x + z", d), list(at), at)


def test_a_number_inside_factor_is_held_at_a_value_that_occurs(d):
    d["cyl"] += np.arange(N) == 0
    data = data_of("y ~ as.numeric(factor(cyl))", d)
    schema = data.schema
    held = {name: column.value for name, column in data.description.typical.items()}
    assert held == {"cyl": 6}
    assert schema.matrix(held).whole().tolist() == [[1, 2]]
