"""What is particular to Dask and polars: laziness, workers, and reading few columns."""

import cloudpickle
import dask
import dask.dataframe as dd
import polars as pl
import pyarrow.parquet as pq
import pytest
from dask.distributed import Client, LocalCluster

from linreg import LinregError, lm
from linreg.sources import stream
from linreg.sources.partitions import Partitions
from tests.sources.cases import (
    FITS,
    TABLE,
    VERBS,
    as_dask,
    assert_same,
    assert_same_fit,
    from_parquet,
    outcome,
    pieces,
)

PER_ROW = ["predict chunks", "fitted", "residuals", "hatvalues", "dfbetas", "augment", "dropped"]


def never(*args, **kwargs):
    pytest.fail("This must not be called.")


@pytest.mark.parametrize("verb", [*PER_ROW, "model_matrix"])
def test_per_row_results_are_lazy_and_know_their_dtypes(verb):
    frame = as_dask(pieces())
    fit = lm("y ~ gappy + g", frame)
    if verb in ("hatvalues", "dfbetas", "augment"):
        fit.rstudent()  # the first use of the leverages makes a pass, to find any near 1
    with dask.config.set(scheduler=never):
        result = VERBS[verb](fit, frame)
    assert_same(result._meta.reset_index(drop=True), result.compute()[:0].reset_index(drop=True))


def test_lazy_results_line_up_with_their_frame(tmp_path):
    frame, expected = from_parquet(tmp_path), FITS["excluded"](TABLE).residuals()
    residuals = FITS["excluded"](frame).residuals()
    assert_same(frame.assign(left=residuals).compute()["left"], expected.rename("left"))
    assert_same(residuals.partitions[2].compute(), expected[50:])


def test_many_partitions_are_merged_in_order():
    frame = dd.from_pandas(TABLE, npartitions=20)
    assert_same_fit(FITS["HAC"](frame), FITS["HAC"](TABLE))


def test_a_partition_keeps_its_number_when_few_columns_are_read(tmp_path):
    from_parquet(tmp_path)
    TABLE.assign(x=float("inf")).to_parquet(tmp_path / "3.parquet", index=True)
    with pytest.raises(LinregError, match="In chunk 3 "):
        lm("y ~ x", dd.read_parquet(tmp_path))


@pytest.fixture
def spoilt_file(tmp_path):
    """A Parquet file whose column z cannot be read."""
    path = tmp_path / "table.parquet"
    TABLE[["y", "z", "x", "w"]].to_parquet(path)
    column = pq.read_metadata(path).row_group(0).column(1)
    with path.open("r+b") as file:
        file.seek(column.dictionary_page_offset)
        file.write(b"\xff" * column.total_compressed_size)
    return path


@pytest.mark.parametrize("scan", [dd.read_parquet, pl.scan_parquet])
def test_only_the_formulas_columns_are_read(scan, spoilt_file):
    data, expected = scan(spoilt_file), lm("y ~ x", TABLE, weights="w")
    fit = lm("y ~ x", data, weights="w")
    assert_same_fit(fit, expected)
    for verb in ("residuals", "predict chunks"):
        assert_same(outcome(verb, fit, data), outcome(verb, expected, TABLE))
    with pytest.raises((OSError, pl.exceptions.ComputeError), match="In chunk 0 "):
        lm("y ~ z", data)


def test_a_lazy_frame_is_read_in_batches(monkeypatch):
    monkeypatch.setattr(stream, "POLARS_CHUNK_ROWS", 25)
    fit = FITS["zero weights"](pl.from_pandas(TABLE).lazy())
    assert len(fit._data.reduce(lambda matrix: [len(matrix.frame)])) == 5
    assert_same(fit.fitted(), FITS["zero weights"](TABLE).fitted())


def test_names_that_polars_would_take_for_patterns():
    frame = pl.LazyFrame({"y": TABLE["y"], "*": TABLE["x"], "^z$": TABLE["z"]})
    assert lm("y ~ `*` + `^z$`", frame).sigma == pytest.approx(lm("y ~ x + z", TABLE).sigma)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


ON_CLUSTER = {
    "plain": "cv",
    "zero weights": "dfbetas",
    "aliased": "predict chunks",
    "no intercept": "anova of two",
    "offsets": "bptest",
    "excluded": "augment",
    "factors": "Anova III",
    "learning": "outlier_test",
    "text response": "residuals",
}


@pytest.mark.parametrize("name", FITS)
def test_on_a_cluster_no_rows_come_back_and_no_source_is_sent(name, client, monkeypatch):
    def compute(graph, keys, **options):
        results = client.get(graph, keys, **options)
        returned.append(results)
        return results

    returned, frame = [], as_dask(pieces(cuts=(0, 7, 120)))
    verb = ON_CLUSTER.get(name, "summary")
    monkeypatch.setattr(Partitions, "__getstate__", never)
    with dask.config.set(scheduler=compute):
        fit, expected = FITS[name](frame), FITS[name](TABLE)
        assert returned and TABLE["y"][60].tobytes() not in cloudpickle.dumps(returned)
        assert_same_fit(fit, expected)
        assert_same(outcome(verb, fit, frame), outcome(verb, expected, TABLE))
