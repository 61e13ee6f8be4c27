"""A kind with scores and a bread gets `robust`. This one is least squares, so lm is the oracle."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linreg import LinregError, glm, lm, load
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import specify
from linreg.diagnostics.checks.findings import Diagnosis, judged
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Sandwich
from linreg.fitting.scored import ScoredFit
from linreg.kind_table import KINDS
from linreg.models.scored import ScoredModel


@dataclass(frozen=True, eq=False, kw_only=True)
class MomentsFit(ScoredFit):
    function = "moments"

    data: ModelData
    estimates: Estimates
    bread_root: np.ndarray
    sandwich: Sandwich | None = None

    @classmethod
    def refit(cls, data):
        def products(matrix):
            rows = np.column_stack([matrix.whole(), matrix.frame.y])
            return rows.T @ rows

        data, sums = read(data, products)
        root = np.linalg.cholesky(np.linalg.inv(sums[:-1, :-1]))
        b, df = root @ root.T @ sums[:-1, -1], data.tally.weighted - len(root)
        sigma = np.sqrt((sums[-1, -1] - b @ sums[:-1, -1]) / df)
        estimates = Estimates(coefficients=b, root=sigma * root, df=df, scale=sigma)
        return cls(data=data, estimates=estimates, bread_root=root)

    def scores(self):
        return partial(scores, self.estimates.coefficients)

    def written(self):
        return {"bread_root": self.bread_root}

    @classmethod
    def read(cls, fields, **common):
        return cls(bread_root=fields["bread_root"], **common)


def scores(b, matrix):
    return matrix.whole() * (matrix.frame.y - matrix.times(b))[:, None]


class MomentsModel(ScoredModel[MomentsFit]):
    _RECORD = MomentsFit


KINDS["moments"] = f"{__name__}:MomentsModel"

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.normal(size=(240, 3)), columns=["y", "x", "z"])
ROWS = ROWS.assign(firm=np.arange(240) // 20, year=RNG.integers(8, size=240), one=ROWS.index == 5)


def moments(formula, data=ROWS, kind=MomentsFit):
    return MomentsModel(kind.refit(specify(formula, data)))


@pytest.mark.parametrize("cluster", [None, "firm", "firm + year", "firm:year", "firm > 5"])
@pytest.mark.parametrize("data", [ROWS, lambda: iter([ROWS[:90], ROWS[90:]])])
@pytest.mark.parametrize(
    ("formula", "type"),
    [("y ~ x + z", "HC1"), ("y ~ x + one", "HC0"), ("y ~ x + factor(firm)", "HC0")],
)
def test_it_has_the_errors_of_lm_and_withholds_the_same(formula, type, data, cluster):
    ours, theirs = (f(formula, data).robust(type, cluster=cluster) for f in (moments, lm))
    assert_allclose(ours.confint(), theirs.confint(), rtol=1e-6)


def test_update_and_save_keep_it(tmp_path):
    fit = moments("y ~ x").robust(cluster="firm").update("~ . + z")
    fit.save(path := tmp_path / "fit.linreg")
    expected = lm("y ~ x + z", ROWS).robust(cluster="firm")
    for each in (fit, load(path), load(path, data=ROWS)):
        assert_allclose(each.confint(), expected.confint())
        assert "clustered by firm, 12 clusters" in str(each.summary())
    assert_allclose(load(path, data=ROWS).robust("HC1").vcov(), expected.robust("HC1").vcov())
    with pytest.raises(LinregError, match="other clusters"):
        load(path, data=ROWS.assign(firm=ROWS.year))
    with pytest.raises(LinregError, match="HC0"):
        fit.robust("HC3")


@pytest.mark.parametrize(("rule", "factor"), [("least", 8 / 7), ("none", 1)])
def test_a_kind_has_its_own_small_sample_rule(rule, factor):
    class OwnRule(MomentsFit):
        cluster_correction = rule

        def counted_parameters(self, groupings):
            return 30

    def uncorrected(by):
        count = ROWS.groupby(by).ngroups
        return moments("y ~ x").robust("HC0", cluster=":".join(by)).vcov() * (count - 1) / count

    expected = uncorrected(["firm"]) + uncorrected(["year"]) - uncorrected(["firm", "year"])
    found = moments("y ~ x", kind=OwnRule).robust(cluster="firm + year").vcov()
    assert_allclose(found, expected * factor * 239 / 210)


def test_a_kind_has_its_own_diagnosis():
    findings = [
        judged("weak instruments", 30.0, 1e-6, "F = 30.", next_step="fit.diagnostics()"),
        judged("drift", 9.0, 1e-3, "F = 9.", lacks="a drift of 10%", next_step="fit.plot()"),
    ]
    report = Diagnosis(moments("y ~ x")._fit.description, findings)
    assert report.problems == ["weak instruments"]
    assert "needs a drift of 10%" in report["drift"].evidence
    assert "fit.plot()" not in str(report)


@pytest.mark.parametrize("cluster", [None, "firm + year"])
def test_a_weighted_likelihood_with_an_aliased_column(cluster):
    rows = ROWS.assign(count=(ROWS.y**2).round(), w=ROWS.year / 2)
    model = glm("count ~ x + I(2 * x) + z", rows, family="poisson", weights="w")
    fit = model._fit

    def poisson_scores(matrix):
        values = fit.row_values()(matrix)
        return matrix.whole() * (values.weights * values.residuals)[:, None]

    class PoissonFit(MomentsFit):
        def scores(self):
            return poisson_scores

    kind = PoissonFit(data=fit.data, estimates=fit.estimates, bread_root=fit.estimates.root)
    ours, theirs = (m.robust("HC1", cluster=cluster) for m in (MomentsModel(kind), model))
    assert_allclose(ours.confint(), theirs.confint(), rtol=1e-6)
