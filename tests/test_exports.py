"""Every table and Series of a fit keeps the user's text as text."""

import numpy as np
import pandas as pd
import pytest

from linreg import anova_lm, lm, load_data, model_matrix, regsubsets, summarize

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"y": RNG.normal(size=30), "R&D": RNG.normal(size=30), "g": ["none", "R&D"] * 15},
    [f"R&D {i}" for i in range(30)],
).assign(y=lambda d: d.y.mask(d.index == "R&D 3"), fold=["R&D", "b", "c"] * 10)
FIT = lm("y ~ `R&D` + g", DATA)
RESULTS = {
    "summarize": lambda: summarize(FIT),
    "anova_lm": lambda: anova_lm(FIT),
    "model_matrix": lambda: model_matrix("~ g", DATA),
    "predict": lambda: FIT.predict(DATA, interval="confidence"),
    "coefficients": lambda: FIT.summary().coefficients,
    "by_fold": lambda: FIT.cv("fold").by_fold,
    "replicates": lambda: FIT.boot(50).replicates,
    "which": lambda: regsubsets("y ~ `R&D` + g", DATA).summary().which,
} | {
    verb: getattr(FIT, verb)
    for verb in "coef confint vcov vif anova drop1 tidy augment fitted residuals dfbetas".split()  # noqa: SIM905
}


@pytest.mark.parametrize("name", [*RESULTS, "dropped"])
def test_text_is_escaped(name):
    result = RESULTS.get(name, FIT.dropped)()
    for table in (result, result.round(2).head(9)):
        for latex in (table.to_latex(), table.to_latex(caption="Fit")):
            assert r"R\&D" in latex
            assert "R&D" not in latex
        assert "R&amp;D" in table.to_markdown()
        assert "R&amp;D" in table.to_html()


def test_the_book_names_sum_contrasts_by_level():
    fit = lm("Sales ~ ShelveLoc * US", load_data("Carseats"), contrasts={"ShelveLoc": "sum"})
    names = ["ShelveLoc[Bad]", "ShelveLoc[Good]"]
    assert list(summarize(fit).index[1:]) == [*names, "US[Yes]", *(f"{n}:US[Yes]" for n in names)]
