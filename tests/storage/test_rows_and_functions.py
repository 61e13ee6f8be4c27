"""What a file leaves out, and how it is given back."""

import io

import numpy as np
import pandas as pd
import pytest

from linreg import LinregError, aov, glm, knnreg, lasso, lm, load, regtable
from tests.storage import saved
from tests.storage.saved import bent

DATA = saved.table()


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(fit, **options):
        fit.save(reloaded.path)
        return load(reloaded.path, **options)

    reloaded.path = tmp_path / "fit.linreg"
    return reloaded


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (DATA[1:], "119 usable rows, and the fit had 120"),
        (DATA.assign(y=DATA["y"] + 1e-6 * (np.arange(120) == 7)), "other values of y"),
        (DATA.assign(w=1.0), "other values of weights"),
        (DATA.assign(x=DATA["x"].to_numpy()[::-1]), "paired differently"),
        (DATA.assign(g=DATA["g"].replace("a", "q")), "level 'q'"),
        (DATA.drop(columns="x"), "no column 'x'"),
        (DATA.assign(site=np.arange(120) // 10), "other clusters"),
        (DATA.drop(columns="site"), "'site'"),
    ],
)
def test_other_rows_are_refused(reloaded, other, words):
    with pytest.raises(LinregError, match=words):
        reloaded(lm("y ~ log(x) + g", DATA, weights="w").robust(cluster="site"), data=other)


def test_the_same_rows_in_another_form(reloaded):
    data = DATA.assign(x=DATA["x"] / 7)
    fit = lm("y ~ poly(x, 2) + g + h", data)
    from_csv = pd.read_csv(io.StringIO(data.to_csv(float_format="%.15g")), index_col=0)
    for rows in (from_csv, data[::-1], saved.in_chunks(data)):
        assert np.allclose(reloaded(fit, data=rows).residuals()[data.index], fit.residuals())


def test_order_and_groups_count_where_the_fit_depends_on_them(reloaded):
    with pytest.raises(LinregError, match="another order"):
        reloaded(lm("y ~ x", DATA).robust(lag=3), data=DATA.sort_values("z"))
    with pytest.raises(LinregError, match="groups of Error"):
        reloaded(aov("y ~ g + Error(site / g)", DATA), data=DATA.assign(site=DATA["h"]))


def test_arrays_are_asked_for_by_name(reloaded):
    precision, extra, teams = 1 / DATA["x"].to_numpy(), np.cos(np.arange(120)), np.arange(120) // 9
    fit = lm("y ~ x + extra", DATA, weights=precision).robust(cluster=teams)
    with pytest.raises(LinregError, match=r"assign\(extra=\.\.\., precision=\.\.\.\)"):
        reloaded(fit, data=DATA)
    data = DATA.assign(precision=precision, extra=extra)
    with pytest.raises(LinregError, match=r"assign\(cluster=\.\.\.\)"):
        reloaded(fit, data=data)
    loaded = reloaded(fit, data=data.assign(cluster=teams))
    assert np.allclose(loaded.update("~ . + z").vcov(), fit.update("~ . + z").vcov())


@pytest.mark.parametrize("as_text", [False, True])
def test_a_subset_that_the_file_does_not_hold(reloaded, as_text):
    train = list(range(11, 120, 2))
    fit = lm("y ~ poly(x, 2)", DATA, subset="train" if as_text else train)
    with pytest.raises(LinregError, match="pass only those rows"):
        reloaded(fit, data=DATA)
    for rows in (DATA.iloc[train], DATA.assign(train=np.isin(np.arange(120), train))):
        assert np.allclose(reloaded(fit, data=rows).residuals(), fit.residuals())


def is_first(patients):
    return patients.astype(str).str.endswith("1")


def growing_fits(data):
    picked, noise = list(data["patient"][::2]), np.sin(np.arange(len(data)))  # noqa: F841
    coded = data.astype({"patient": "category"})
    yield lm("y ~ bent(x) + noise", data, weights=noise + 2, subset=np.arange(len(data) - 9))
    yield lm("y ~ x", data, subset="patient %in% picked").robust(cluster=data["patient"])
    yield lm("y ~ x + is_first(patient)", data)
    yield lm("y ~ x + is_first(patient)", coded)
    yield lm("y ~ . - patient", saved.in_chunks(coded[["y", "x", "patient"]]))
    yield lm("y ~ x", coded).robust(cluster="patient")
    yield lm("y ~ g + site + h + flag + band + factor(k)", data)
    yield glm("answer ~ ns(x, 3)", data, family="binomial")
    yield lasso("answer ~ x + z", data, family="binomial", lambdas=[0.1, 0.01])


def test_a_file_neither_grows_nor_names_rows(reloaded):
    for fits in zip(growing_fits(DATA), growing_fits(saved.table(1200)), strict=True):
        sizes = []
        for fit in fits:
            loaded = reloaded(fit, functions={"bent": bent, "is_first": is_first})
            new = saved.NEW.assign(noise=0.5)
            assert loaded.predict(new).equals(fit.predict(new))
            sizes.append(len(content := reloaded.path.read_bytes()))
            assert b"SECRET" not in content and b"HIDDEN" not in content, fit.formula
        assert sizes[1] < sizes[0] + 200, fit.formula


def test_levels_stay_where_their_positions_count(reloaded):
    data = DATA.astype({"patient": "category"})
    fit = lm("y ~ as.numeric(patient)", data)
    assert reloaded(fit).predict(DATA[5:7]).equals(fit.predict(DATA[5:7]))


def test_own_functions_are_asked_for_and_recognised(reloaded):
    fit = lm("y ~ bent(x)", DATA)
    with pytest.raises(LinregError, match=r"functions=\{'bent': bent\}"):
        reloaded(fit)
    with pytest.raises(LinregError, match="other values than bent"):
        reloaded(fit, functions={"bent": np.sqrt})
    with pytest.raises(LinregError, match="must be a dict"):
        reloaded(fit, functions=[bent])


def test_a_function_across_rows_is_never_applied_to_one_row(reloaded):
    def centred(x):
        return x - x.mean()

    fit, functions = lm("y ~ centred(x)", DATA), {"centred": centred}
    with pytest.raises(LinregError, match="depends on the other rows"):
        reloaded(fit, functions=functions).predict({"x": [3]})
    assert reloaded(fit, data=DATA, functions=functions).fitted().equals(fit.fitted())


def test_loaded_fits_are_compared_by_their_triangles(reloaded):
    small, large = lm("y ~ g", DATA), lm("y ~ x * g", DATA)
    assert reloaded(small).anova(reloaded(large)).equals(small.anova(large))
    assert str(regtable(a=reloaded(small), b=reloaded(large))) == str(regtable(a=small, b=large))
    for other in (lm("y ~ g", saved.table(seed=5)), lm("y ~ z", DATA), lm("I(-y) ~ g", DATA)):
        with pytest.raises(LinregError, match=r"load\(path, data=\)"):
            reloaded(other).anova(reloaded(large))


def test_a_path_without_its_rows_says_what_it_can_do(reloaded):
    with pytest.raises(LinregError, match="exact=False"):
        reloaded(saved.FITS["lasso_binomial"](DATA)).coef(0.0123)
    fit = saved.FITS["lasso"](DATA)
    assert reloaded(fit).coef(0.0123).equals(fit.coef(0.0123))


def test_other_models_say_why_not(reloaded):
    with pytest.raises(LinregError, match="predicts from its training rows"):
        reloaded(knnreg("y ~ x", DATA))
    assert not hasattr(lm("cbind(y, z) ~ x", DATA), "save")
    with pytest.raises(LinregError, match="one response"):
        reloaded(lm("cbind(y, z) ~ x", DATA))
    assert not reloaded.path.exists()
