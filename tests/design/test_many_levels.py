"""Factors that are held by level give what their written columns would."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import qr, solve_triangular

from linreg import LinregError, glm, lm
from linreg.design import matrix
from linreg.solve import stairs

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")


def panel(n_rows=2500):
    random = np.random.default_rng(0)

    def draw(count):
        shares = 1 / np.arange(3, count + 3)
        return random.choice(count, n_rows, p=shares / shares.sum())

    g, h = 1 + draw(69), draw(30)
    g[0], g[1:3] = 0, 70  # a baseline of one row, and a level of two
    codes = {"g": g, "h": h, "k": draw(26), "a": draw(6), "b": draw(7), "region": g // 3}
    codes["island"] = np.where(g < 20, h % 15, 15 + h % 15)
    data = pd.DataFrame({name: [f"{name}{i:02}" for i in own] for name, own in codes.items()})
    data = data.assign(x=random.normal(size=n_rows), z=random.normal(5, 2, n_rows))
    data = data.assign(year=random.integers(1990, 2020, n_rows), size=np.sqrt(g + 1.0))
    weights = random.exponential(size=n_rows) * (np.arange(n_rows) % 50 != 7)
    return data.assign(y=data["x"] + np.sin(g) + np.cos(h) + random.normal(size=n_rows), w=weights)


DATA = panel()
FORMULAS = [
    "y ~ x + g + h",
    "y ~ h + x + g + k + a",
    "y ~ z + g * x",
    "y ~ g * year + h",
    "y ~ g * year + h * year",
    "y ~ z + g:x",
    "y ~ 0 + g / x + h:z",
    "y ~ h * poly(z, 2) + h:x:z",
    "y ~ a * b * x + h",
    "y ~ h * a + h:x",
    "y ~ g + region + size + x",
    "y ~ size + region + g * x",
    "y ~ g + island + x",
    "y ~ C(g, sum) * x + C(h, helmert)",
    "y ~ C(g, SAS) + ordered(k) + z",
]


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(matrix, "MIN_SPARSE_WORK", 0)
    monkeypatch.setattr(stairs, "MIN_WIDTH", 1)
    monkeypatch.setattr(stairs, "STAIRS", 11)


def written_out(fit, weights):
    """Which columns add to those before them, and the QR factors of those."""
    columns = np.sqrt(weights)[:, None] * fit.model_matrix().to_numpy()
    basis, kept = np.empty((len(columns), 0)), []
    for column in columns.T:
        left = column - basis @ (column @ basis)
        left -= basis @ (left @ basis)
        kept.append(np.linalg.norm(left) > 1e-9 * np.linalg.norm(column))
        basis = np.column_stack([basis, left / np.linalg.norm(left)]) if kept[-1] else basis
    return np.array(kept), *qr(columns[:, kept], mode="economic")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("formula", FORMULAS)
def test_estimates_errors_and_leverages(formula, weighted):
    fit = lm(formula, DATA, weights="w" if weighted else None)
    weights = DATA["w"].to_numpy() if weighted else np.ones(len(DATA))
    kept, q, r = written_out(fit, weights)
    np.testing.assert_array_equal(fit.coef().notna(), kept)
    target = np.sqrt(weights) * DATA["y"].to_numpy()
    sigma = np.linalg.norm(target - q @ (target @ q)) / np.sqrt((weights > 0).sum() - kept.sum())
    errors = sigma * np.linalg.norm(solve_triangular(r, np.eye(len(r))), axis=1)
    table = fit.summary().coefficients
    np.testing.assert_allclose(table["Std. Error"], errors, rtol=1e-9)
    np.testing.assert_allclose(
        table["Estimate"] / errors, solve_triangular(r, target @ q) / errors, atol=1e-8
    )
    np.testing.assert_allclose(fit.hatvalues(), np.square(q).sum(axis=1)[weights > 0], rtol=1e-9)
    np.testing.assert_allclose(np.sqrt(weights) * fit.fitted(), q @ (target @ q), atol=1e-8)


@pytest.mark.parametrize("formula", [FORMULAS[i] for i in (1, 4, 11)])
def test_chunks_that_lack_most_levels(formula):
    ordered = DATA.sort_values("g")
    chunks = [ordered[start : start + 700] for start in range(0, len(DATA), 700)]
    whole, parts = lm(formula, DATA, weights="w"), lm(formula, lambda: chunks, weights="w")
    pd.testing.assert_frame_equal(parts.summary().coefficients, whole.summary().coefficients)


@pytest.mark.parametrize(
    "verb",
    [
        lambda: glm("I(y > 0) ~ x + h * z + k", DATA, family="binomial").summary().coefficients,
        lambda: lm("y ~ z + h * x + k", DATA).robust("HC3").vcov(),
        lambda: lm("y ~ z + h * x + k", DATA, weights="w").robust(cluster="year").vcov(),
        lambda: lm("y ~ z + h * x + k", DATA).predict(DATA[:40], interval="confidence"),
        lambda: lm("y ~ z + h * x + k + region + g", DATA).Anova(),
        lambda: lm("y ~ z + h * year + g", DATA, weights="w").dwtest().p_value,
        lambda: lm("y ~ z + h", DATA.sort_values("h", ignore_index=True)).dwtest().p_value,
        lambda: lm("y ~ z + h * x", lambda: [DATA[:1], DATA[1:3], DATA[3:]]).dwtest().p_value,
        lambda: lm("y ~ z + h * x + g", DATA).diagnose().table[["statistic", "p_value"]],
        lambda: lm("y ~ z + h * x + g", DATA).cooks_distance(),
    ],
)
def test_other_verbs(verb, monkeypatch):
    found = verb()
    monkeypatch.setattr(matrix, "MIN_SPARSE_WORK", np.inf)
    monkeypatch.setattr(stairs, "MIN_WIDTH", np.inf)
    np.testing.assert_allclose(found, verb(), rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("link", [1e-4, 1e-9, 1e-14])
def test_two_islands_that_one_light_row_joins(link):
    bridge = DATA[DATA["g"] == "g05"][:1].assign(island="island20", w=link)
    data = pd.concat([DATA, bridge], ignore_index=True)
    fit = lm("y ~ x + g + island", data, weights="w")
    kept, q, r = written_out(fit, data["w"].to_numpy())
    assert kept.all()
    errors = fit.sigma * np.linalg.norm(solve_triangular(r, np.eye(len(r))), axis=1)
    np.testing.assert_allclose(fit.summary().coefficients["Std. Error"], errors, rtol=1e-7)
    np.testing.assert_allclose(fit.hatvalues(), np.square(q).sum(axis=1)[data["w"] > 0], rtol=1e-6)


def test_slopes_on_a_clock_keep_their_digits():
    """The same model in seconds since 1970, and since the first row."""
    data = DATA.assign(near=np.round(1000 * DATA["z"]), far=lambda d: d["near"] + 1.7e9)
    near, far = (lm(f"y ~ h * {t} + k", data).coef().filter(like=t) for t in ("near", "far"))
    np.testing.assert_allclose(far, near, rtol=1e-10)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_slopes_in_any_unit(unit):
    found = lm("y ~ h * x + k", DATA.assign(x=DATA["x"] * unit)).summary().coefficients
    expected = lm("y ~ h * x + k", DATA).summary().coefficients
    np.testing.assert_allclose(found["t value"], expected["t value"], atol=1e-10)


def test_slopes_that_overflow_are_refused():
    with pytest.raises(LinregError, match="overflow"):
        lm("y ~ h:u:v + k", DATA.assign(u=DATA["x"] * 1e200, v=DATA["z"] * 1e200))
