"""How often the rows are read, what is kept of them, and what is refused."""

import gc
import io
import pickle
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest

from linreg import LinregError, anova, glm, lm, progress
from linreg.expressions import learning as summaries
from linreg.sources import stream
from tests.sources.cases import TABLE, Counted, as_dask, assert_same, pieces


@pytest.mark.parametrize(
    ("formula", "passes"),
    [
        ("y ~ x * z + log(k) + gappy", 1),  # gappy is all missing in the first chunk
        ("y ~ flag + grade + answer + cut(x, c(-9, 0, 9))", 1),
        ("y ~ poly(x, 2, raw=TRUE) + ns(z, knots=0, Boundary.knots=c(-3, 3))", 1),
        ("y ~ g", 2),
        ("y ~ poly(x, 2) + scale(z) + cut(k, 2) + bs(wins, df=4) + g", 2),
        ("y ~ relevel(g, 'cherry')", 2),
        ("y ~ poly(scale(x), 2)", 3),
    ],
)
def test_a_formula_takes_the_passes_it_needs(formula, passes):
    source = Counted(pieces())
    lm(formula, source)
    assert source.passes == passes


def test_float32_and_factors_of_numbers_take_one_pass():
    source = Counted(pieces(TABLE.astype({"x": "float32", "wins": "float32"}), (0, 60, 120)))
    lm("y ~ x + wins + factor(k)", source)
    assert source.passes == 1


def test_the_tables_of_an_lm_take_no_pass_and_an_update_one():
    source = Counted(pieces())
    fit = lm("y ~ x + z", source)
    repr([fit.summary(), fit.anova(), fit.Anova(), fit.confint(), fit.vif(), fit.drop1()])
    assert source.passes == 1
    fit.update("~ . + k")
    assert source.passes == 2


def test_a_glm_takes_a_pass_to_start_one_for_each_iteration_and_one_to_look_for_separation():
    source = Counted(pieces())
    fit = glm("wins ~ x", source, family="poisson")
    assert source.passes == fit._fit.result.iterations + 2


def test_no_chunk_outlives_its_turn():
    alive, most = [], 0

    def chunks():
        nonlocal most
        for number in range(8):
            most = max(most, sum(reference() is not None for reference in alive))
            values = np.random.default_rng(number).normal(size=(50, 3))
            labels = np.arange(50) ** 2 + number
            alive.extend(map(weakref.ref, (values, labels)))
            table = pd.DataFrame(values, pd.Index(labels, copy=False), list("yxz"), copy=False)
            yield table.assign(g=np.where(table["z"] > 0, "a", "b"))

    gc.disable()  # a cycle would hold its chunk for an unknown time
    try:
        fit = lm("y ~ poly(x, 2) + g", chunks, weights="z^2")
        results = [fit.robust("HAC"), fit.robust(cluster="g"), fit.cv(3)]
    finally:
        gc.enable()
    assert results and most <= 2  # the values and labels of the chunk before
    assert all(reference() is None for reference in alive)


@pytest.mark.parametrize("rows", [4_000, 20_000])
def test_an_identifier_is_refused_early(rows):
    def chunks():
        for start in range(0, 1_000_000, rows):
            assert start <= 10_000
            yield {"y": np.ones(rows), "id": [f"id{i}" for i in range(start, start + rows)]}

    with pytest.raises(LinregError, match=r"id has over 10,000 levels.*identifies rows"):
        lm("y ~ id", chunks)


def test_quantiles_of_too_many_values_ask_for_knots(monkeypatch):
    monkeypatch.setattr(summaries, "MAX_DISTINCT", 100)
    with pytest.raises(LinregError, match="knots="):
        lm("y ~ bs(x, df=5)", Counted(pieces()))


def test_a_per_row_result_that_would_not_fit_is_refused(monkeypatch):
    monkeypatch.setattr(stream, "MAX_GATHERED_VALUES", 100)
    with pytest.raises(LinregError, match="use Dask"):
        lm("y ~ x", Counted(pieces())).residuals()


@pytest.mark.parametrize(
    "data",
    [
        iter(pieces()),
        (piece for piece in pieces()),
        pd.read_csv(io.StringIO("y,x\n1,2"), chunksize=1),
        pieces(),
        lambda: TABLE,
        lambda: None,
        lambda: iter([]),
    ],
)
def test_what_cannot_be_read_twice_is_shown_the_function_form(data):
    with pytest.raises(LinregError, match=r"data=lambda: pd\.read_csv"):
        lm("y ~ x", data)


def test_a_function_that_returns_its_spent_iterator():
    chunks = iter(pieces())
    with pytest.raises(LinregError, match=r"no rows on a later pass.*fresh iterator"):
        lm("y ~ poly(x, 2)", lambda: chunks)


@pytest.mark.parametrize("source", [Counted, as_dask])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[1:], "119 rows, not 120"),
        (lambda table: table.assign(x=table["x"] + 1e-9), "other values of x"),
        (lambda table: table.assign(g="cherry"), "other values of g"),
        (lambda table: table.assign(y=table["y"].to_numpy()[::-1]), "other values of g, x, y"),
    ],
)
def test_changed_rows_are_refused(source, change, message):
    chunks = pieces()
    fit = lm("y ~ x + g", source(chunks))
    chunks[-1] = change(chunks[-1])
    with pytest.raises(LinregError, match=f"changed between passes.*{message}"):
        fit.robust()


def test_the_same_rows_may_come_in_another_order_and_other_chunks():
    source = Counted(pieces())
    fit = lm("y ~ x + g", source)
    source.chunks = pieces(TABLE[::-1], (0, 33, 120))
    assert_same(fit.robust().vcov(), lm("y ~ x + g", TABLE).robust().vcov())


def test_fits_to_different_sources_are_compared_only_if_the_rows_agree():
    small = lm("y ~ x", Counted(pieces()))
    expected = anova(lm("y ~ x", TABLE), lm("y ~ x + z", TABLE))
    for data in (TABLE, Counted(pieces(cuts=(0, 99, 120))), as_dask(pieces())):
        assert_same(anova(small, lm("y ~ x + z", data)), expected)
    with pytest.raises(LinregError, match="other values of x"):
        anova(small, lm("y ~ x + z", Counted(pieces(TABLE.assign(x=TABLE["x"] ** 3)))))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="x"), "no column named 'x'"),
        (lambda table: table.assign(x=np.inf), "x is inf"),
        (lambda table: table.to_numpy(), "its type is ndarray"),
    ],
)
def test_a_bad_chunk_is_named(spoil, message):
    chunks = pieces()
    chunks[2] = spoil(chunks[2])
    with pytest.raises(LinregError, match=f"In chunk 2 .*{message}"):
        lm("y ~ x", Counted(chunks))


class Unreadable:
    """Three chunks, of which one cannot be read."""

    def __init__(self, number):
        self.number = number

    def __len__(self):
        return 3

    def __getitem__(self, number):
        if number == self.number:
            raise OSError("the disk is gone")
        return [TABLE[:40], TABLE[40:80], TABLE[80:]][number]


@pytest.mark.parametrize("number", [0, 2])
@pytest.mark.parametrize("source", [Counted, as_dask])
def test_a_chunk_that_cannot_be_read_is_named(source, number):
    with pytest.raises(OSError, match="the disk is gone") as caught:
        lm("y ~ x", source(Unreadable(number)))
    assert caught.value.__notes__ == [f"In chunk {number} (counting from 0)."]


@pytest.mark.parametrize("source", [Counted, as_dask])
def test_a_bug_keeps_its_type_and_traceback(source, monkeypatch):
    def bug(*arguments):
        raise IndexError("planted")

    monkeypatch.setattr(summaries.Moments, "of", bug)
    with pytest.raises(IndexError) as caught:
        lm("y ~ scale(x)", source([TABLE]))
    assert caught.value.__notes__ == ["In scale(x).", "In chunk 0 (counting from 0)."]
    assert {"scale", "bug"} <= {entry.name for entry in caught.traceback}


def test_a_missing_file_is_the_readers_own_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        lm("y ~ x", lambda: pd.read_csv(tmp_path / "absent.csv", chunksize=10))


@pytest.mark.parametrize(
    "data", [pl.LazyFrame({"y": [1.0], "x": [1.0]}).head(0), as_dask([TABLE[:0]])]
)
def test_no_rows(data):
    with pytest.raises(LinregError, match="no rows"):
        lm("y ~ x", data)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda fit: fit.boot(), "needs all the rows at once"),
        (lambda fit: fit.cv("loo"), "needs all the rows at once"),
        (lambda fit: fit.update(weights=np.ones(120)), "must be a column of the data"),
        (lambda fit: fit.update(subset=[0, 1, 2]), "must be a condition"),
    ],
)
def test_what_needs_the_whole_table_is_refused(attempt, message):
    with pytest.raises(LinregError, match=message):
        attempt(lm("y ~ x", Counted(pieces())))


@pytest.mark.parametrize(("source", "label"), [(Counted, "Chunks"), (as_dask, "Partitions")])
def test_a_terminal_gets_a_progress_bar(source, label, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress, "PATIENCE_SECONDS", -1)
    monkeypatch.setattr(sys, "stderr", Terminal())
    lm("y ~ x", source(pieces()))
    assert label in sys.stderr.getvalue()


def test_a_fit_can_be_pickled_after_its_file_is_gone(tmp_path):
    TABLE[:20].to_csv(path := tmp_path / "gone.csv")
    fit = lm("y ~ x", lambda: pd.read_csv(path, chunksize=10))
    path.unlink()
    assert pickle.loads(pickle.dumps(fit)).predict(TABLE).equals(fit.predict(TABLE))


@pytest.mark.parametrize("error", [ValueError, TypeError, OverflowError])
@pytest.mark.parametrize(
    ("place", "x"),
    [("Times.of", pd.date_range("2020-01-01", periods=120)), ("Matrix.numbered", np.eye(120, 2))],
)
def test_a_bug_in_converting_a_column_is_no_refusal(place, x, error, monkeypatch):
    def bug(*arguments):
        raise error("planted")

    monkeypatch.setattr(f"linreg.sources.columns.{place}", bug)
    with pytest.raises(error, match="planted") as caught:
        lm("y ~ x", {"y": TABLE.y, "x": x})
    assert not isinstance(caught.value, LinregError)
