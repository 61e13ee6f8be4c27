"""Kinds that are unlike lm are saved by the same mechanism, with and without their rows."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, lm, load
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted, Sandwich
from linreg.fitting.linear import fit_linear
from linreg.fitting.predictive import Predictive
from linreg.inference.covariance.sandwich import Clustered
from linreg.kind_table import DIALECTS, KINDS
from linreg.models.base import Model
from linreg.models.estimated import EstimatedModel
from linreg.storage.values import array, number, read_values, write_value
from tests.new_kind.lad import lad
from tests.new_kind.test_dialects import toy
from tests.storage import saved
from tests.storage.frozen import assert_file_opens
from tests.storage.test_damaged_files import parts, rewrite

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")

DATA = saved.table()


@dataclass(frozen=True, eq=False)
class CentroidFit(Predictive):
    """It has no estimates, and holds labels and an array with three axes."""

    function = "centroids"

    data: ModelData
    classes: tuple
    covariances: np.ndarray

    def refit(self, data):
        raise NotImplementedError

    def predictor(self):
        raise NotImplementedError

    def written(self):
        return {"classes": write_value(self.classes), "covariances": self.covariances}

    @classmethod
    def read(cls, fields, data):
        classes, width = read_values(fields["classes"]), len(data.design.names)
        return cls(data, classes, array(fields, "covariances", len(classes), width, width))


@dataclass(frozen=True)
class Constant:
    df: float

    def of_each(self, rows):
        return np.full(len(rows), self.df)

    def of_joint(self, rows):
        return self.df, 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class WideFit(Fitted):
    """It may have a rule for its df, a sandwich and one more coefficient."""

    function = "wide"

    data: ModelData
    estimates: Estimates
    sandwich: Sandwich | None = None
    notes: tuple[str, ...] = ()

    def refit(self, data):
        raise NotImplementedError

    @property
    def names(self):
        return self.design.names.append(pd.Index(["cut"]))[: len(self.estimates.coefficients)]

    @property
    def assign(self):
        return np.append(self.design.assign, -1)[: len(self.names)]

    @property
    def column_estimates(self):
        if len(self.names) == (width := len(self.design.names)):
            return self.estimates
        return self.estimates.mapped(lambda b: b[:width])

    def written(self):
        return {"rule": getattr(self.estimates.df, "df", None)}

    @classmethod
    def read(cls, fields, estimates, **common):
        if fields["rule"] is not None:
            estimates = replace(estimates, df=Constant(number(fields["rule"])))
        return cls(estimates=estimates, **common)


class CentroidModel(Model):
    _RECORD = CentroidFit

    def _parts(self):
        return [str(self._fit.classes)]


class WideModel(EstimatedModel[WideFit]):
    _RECORD = WideFit


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(KINDS, "centroids", f"{__name__}:CentroidModel")
    monkeypatch.setitem(KINDS, "wide", f"{__name__}:WideModel")


def like(model, **changes):
    fit = model._fit
    same = {"data": fit.data, "estimates": fit.estimates, "sandwich": fit.sandwich}
    return WideModel(WideFit(**same | changes, notes=("A note.",)))


def copies(model, path):
    """Without the rows, with them, and from a file that a fit with no rows wrote."""
    model.save(path)
    load(path).save(again := path.with_name("again"))
    assert again.read_bytes() == path.read_bytes()
    assert b"SECRET" not in path.read_bytes() and b"HIDDEN" not in path.read_bytes()
    return load(path), load(path, data=DATA), load(again, data=DATA)


def test_no_estimates(tmp_path):
    data = read(specify("factor(wave) ~ x", DATA), lambda matrix: None)[0]
    fit = CentroidFit(data, data.design.response.levels, np.arange(12.0).reshape(2, 2, 3).T)
    for copy in copies(CentroidModel(fit), tmp_path / "fit"):
        assert copy._fit.classes == fit.classes
        assert np.array_equal(copy._fit.covariances, fit.covariances)
    assert copy.model_matrix().equals(CentroidModel(fit).model_matrix())


def with_a_threshold():
    estimates = Estimates(coefficients=np.arange(5.0), root=np.tri(5), df=Constant(7.5))
    return like(lm("y ~ x + g", DATA), estimates=estimates)


@pytest.mark.parametrize(
    "make",
    [
        with_a_threshold,
        lambda: like(lm("y ~ x + I(2 * x) + g", DATA)),
        lambda: like(saved.FITS["clustered"](DATA), sandwich=None),
        lambda: like(saved.FITS["glm"](DATA)),
        lambda: like(lm("y ~ x + g + I(x == max(x))", DATA).robust("HC1")),
    ],
)
def test_estimates(tmp_path, make):
    model = make()
    verbs = [saved.WITHOUT_ROWS[name] for name in ("summary", "intervals", "vcov", "tidy")]
    for copy in copies(model, tmp_path / "fit"):
        for verb in verbs:
            saved.assert_same(verb(copy), verb(model), verb)
    assert copy.residuals().equals(model.residuals())


def test_marginal_means_keep_the_rule_for_their_df(tmp_path):
    means = (model := with_a_threshold()).emmeans("g")
    assert copies(model, tmp_path / "fit")[0].emmeans("g").equals(means)
    assert_allclose(pickle.loads(pickle.dumps(means)).pairs()["df"], 7.5)


def test_a_second_design_is_a_part_of_the_formula(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "toy", "tests.new_kind.test_dialects:ToyModel")
    monkeypatch.setitem(DIALECTS, "toy", "tests.new_kind.test_dialects:TOY")
    model = toy("y ~ w | site | x ~ poly(z, 2) + h", DATA)
    instruments = model._fit.spec.formula.parts[-1]
    whole = copies(model, path := tmp_path / "fit")[1]
    found, expected = (each._fit.data.in_memory("test") for each in (whole, model))
    assert_allclose(found.part(instruments).whole(), expected.part(instruments).whole())
    for change in ({"z": DATA["z"] + 1}, {"site": DATA["site"].to_numpy()[::-1]}):
        with pytest.raises(LinregError, match="not the same rows"):
            load(path, data=DATA.assign(**change))


def test_clusters_are_checked(tmp_path, monkeypatch):
    linear = lm("y ~ x", DATA).robust(cluster="site")
    # The kind's own recipe, which here asks lm for its answer.
    monkeypatch.setattr(
        Clustered,
        "__call__",
        lambda recipe, fit, call=Clustered.__call__: call(recipe, fit_linear(fit.data, 0)),
    )
    whole = copies(like(linear), path := tmp_path / "fit")[1]
    assert whole.vcov().equals(linear.vcov())
    with pytest.raises(LinregError, match="other clusters"):
        load(path, data=DATA.assign(site=DATA["g"]))


def test_a_kind_from_a_later_release_is_not_called_damaged(tmp_path):
    lm("y ~ x", DATA).save(path := tmp_path / "fit")
    header, arrays = parts(path)
    header["fit"]["kind"] = "forest"
    rewrite(path, header, arrays)
    with pytest.raises(LinregError, match=r"kind 'forest'.*Upgrade"):
        load(path)


def test_a_kinds_own_refusal_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    def refuse(fields, **common):
        raise LinregError("Its own words.")

    like(lm("y ~ x", DATA)).save(path := tmp_path / "fit")
    monkeypatch.setattr(WideFit, "read", refuse)
    with pytest.raises(LinregError, match=r"^Its own words"):
        load(path)


def test_a_saved_file_opens():
    assert_file_opens("lad", lambda rows: lad("y ~ x + g", rows))


def test_a_fixture_is_written_once(tmp_path):
    with pytest.raises(pytest.fail.Exception, match="Wrote"):
        assert_file_opens("fit", lambda rows: lm("y ~ x", rows), folder=tmp_path)
    assert_file_opens("fit", None, folder=tmp_path)
    lm("y ~ z", DATA).save(tmp_path / "fit.linreg")
    with pytest.raises(AssertionError, match="coef"):
        assert_file_opens("fit", None, folder=tmp_path)
