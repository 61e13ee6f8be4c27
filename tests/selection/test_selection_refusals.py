import numpy as np
import pandas as pd
import pytest

from linreg import LinregError, aov, bestglm, compare, glm, knnreg, lm, regsubsets

MANY = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 81))).add_prefix("x")
COUNTS = MANY.iloc[:, :40].assign(x0=np.arange(300) % 3)

REFUSALS = {
    "k=2, and BIC": lambda d: lm("y ~ a", d).step(k="bic"),
    "at least 0; got -1": lambda d: lm("y ~ a", d).step(k=-1),
    "direction must be": lambda d: lm("y ~ a", d).step(direction="up"),
    "'lower' and 'upper'; got top": lambda d: lm("y ~ a", d).step({"top": "~ b"}),
    "lower scope has b": lambda d: lm("y ~ a", d).step({"lower": "~ b"}),
    "quasi family": lambda d: glm("count ~ a", d, family="quasipoisson").step(),
    "cv is for one response": lambda d: lm("cbind(y, a) ~ b", d).cv(),
    "cv is for one regression": lambda d: aov("y ~ a + Error(f)", d).cv(),
    "at least 2; got 1": lambda d: lm("y ~ a", d).cv(1),
    "at most the number of rows, 60": lambda d: lm("y ~ a", d).cv(61),
    "a count, 'loo'": lambda d: lm("y ~ a", d).cv(None),
    "one fold": lambda d: lm("y ~ a", d).cv(np.zeros(60)),
    "folds is missing in row 2": lambda d: lm("y ~ a", d).cv("gappy"),
    "seed must be": lambda d: lm("y ~ a", d).cv(seed=-1),
    "cost must be.*got 'class'": lambda d: lm("y ~ a", d).cv(cost="class"),
    "it gave None": lambda d: lm("y ~ a", d).cv(cost=lambda y, p: None),
    r"it gave \[1, 2\]": lambda d: lm("y ~ a", d).cv("loo", cost=lambda y, p: [1, 2]),
    "No held-out row can be predicted": lambda d: lm("y ~ f", d).cv("f"),
    "take that factor out": lambda d: glm("yes ~ f", d, family="binomial").cv("f"),
    "R must be": lambda d: lm("y ~ a", d).boot(1),
    "Merge rare levels": lambda d: lm("y ~ f", d.assign(f=list("abcdef" + "g" * 54))).boot(20),
    "k can be at most": lambda d: knnreg("y ~ a", d, k=61),
    "Lower k": lambda d: knnreg("y ~ a", d, k=60).cv("loo"),
    "True or False": lambda d: knnreg("y ~ a", d, scale="no"),
    "at least one predictor": lambda d: knnreg("y ~ 1", d),
    "Rescale": lambda d: knnreg("y ~ a", d).predict({"a": [1e200]}),
    "different rows: 60 and 57.*dropna": lambda d: compare(lm("y ~ a", d), lm("y ~ gappy", d)),
    "different responses": lambda d: compare(lm("y ~ a", d), knnreg("b ~ a", d)),
    "got a list": lambda d: compare([lm("y ~ a", d)]),
    "got none": lambda d: compare(),
    "cost must be.*got 3": lambda d: compare(lm("y ~ a", d), cost=3),
    "no predictors": lambda d: regsubsets("y ~ 1", d),
    "Did you mean 'twin'": lambda d: regsubsets("y ~ a + twin", d, force_in="twim"),
    "a is forced in, but": lambda d: regsubsets("y ~ a + b", d, force_in="a", force_out="a"),
    "Raise nvmax": lambda d: regsubsets("y ~ a + f", d, force_in="f", nvmax=1),
    "run from 1 to 2": lambda d: regsubsets("y ~ a + b", d).model(3),
    "raise nbest": lambda d: regsubsets("y ~ a + b", d).coef(1, rank=2),
    "response is constant": lambda d: regsubsets("y ~ a", d.assign(y=0.1)).best(),
    "Set nvmax.*forward": lambda d: regsubsets("x0 ~ .", MANY),
    "Lower nvmax": lambda d: bestglm("x0 ~ .", COUNTS, family="poisson"),
    "ic='CV'": lambda d: bestglm("count ~ a", d, family="quasipoisson"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_the_cause_or_the_way_out(message, made_up):
    with pytest.raises(LinregError, match=message):
        REFUSALS[message](made_up)


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_a_few_equal_rows_leave_nothing_to_choose(method, n_rows):
    data = {"y": [1.0] * n_rows, "a": [2.0] * n_rows, "b": [3.0] * n_rows}
    with pytest.raises(LinregError, match="No predictor varies"):
        regsubsets("y ~ .", data, method=method)
