"""Every awkward fit through every public verb: NumPy's answer, or a refusal that is listed here."""

import inspect
import pickle
import warnings
from functools import cache, cached_property
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import special, stats

import linreg
from linreg import GeneralizedModel, LinearModel, LinregError, LinregWarning
from tests.sources.cases import FITS, TABLE, pieces

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")

# Box-Cox needs a positive response, and add1 a column that no fit has.
DATA = TABLE.assign(y=TABLE["y"] + 10, extra=np.sin(np.arange(len(TABLE))))

# Each fit, its rows, and what the plain computation must know besides the model's columns.
AWKWARD = {
    "zero weights": (FITS["zero weights"], DATA, {"w": DATA["w"]}),
    "aliased": (FITS["aliased"], DATA, {}),
    "no intercept": (FITS["no intercept"], DATA, {}),
    "intercept only": (FITS["intercept only"], DATA, {}),
    "offset": (FITS["offsets"], DATA, {"offset": DATA["z"] + DATA["k"] / 2}),
    "excluded": (FITS["excluded"], DATA, {}),
    "no df": (FITS["plain"], DATA[:3], {}),
    "robust": (lambda data: FITS["plain"](data).robust("HC3"), DATA, {}),
    "glm": (FITS["text response"], DATA, {"y": 1.0 * (DATA["answer"] == "yes")}),
    "streamed": (lambda data: FITS["plain"](lambda: iter(pieces(data))), DATA, {}),
}

OF_NORMAL_ERRORS = "bptest ncv_test bgtest dwtest shapiro_test reset_test boxcox"
REFUSED = {
    "aliased": "Anova3 vif",
    "intercept only": "vif bptest ncv_test",
    "offset": "vif boxcox",  # it has one term
    "no df": f"{OF_NORMAL_ERRORS} robust Anova Anova3 linear_hypothesis rstandard rstudent "
    "dfbeta covratio influence_measures "
    "cooks_distance dffits dfbetas outlier_test diagnose plot step cv boot effect_sizes",
    "glm": f"{OF_NORMAL_ERRORS} anova_lm",
    "streamed": "plot boot",
}


class Plain:
    """Weighted least squares or logistic regression by the textbook, on the rows that count."""

    def __init__(self, X, y, w=1.0, offset=0.0, logistic=False, robust=False):
        self.X, self.y, self.w, self.offset = X, y, w, offset
        self.logistic, self.robust = logistic, robust
        X, y, w, offset = map(np.asarray, (X, y, w, offset))
        self.n, self.p = len(X), min(X.shape)
        self.df = self.n - self.p
        eta, working, z = np.zeros(self.n), w, y
        for _ in range(8 if logistic else 1):
            if logistic:
                mean = special.expit(eta)
                working = mean * (1 - mean)
                z = eta + (y - mean) / working
            self.bread = np.linalg.pinv(X.T * working @ X)
            self.coef = self.bread @ (X.T * working) @ (z - offset)
            eta = X @ self.coef + offset
        self.eta, self.mean, self.working = eta, special.expit(eta) if logistic else eta, working
        self.pearson = (z - eta) * np.sqrt(working)
        parts = -2 * np.log(np.abs(1 - y - self.mean)) if logistic else self.pearson**2
        self.residuals, self.deviance = np.sign(z - eta) * np.sqrt(parts), parts.sum()
        self.dispersion = 1 if logistic else self.deviance / (self.df or np.nan)
        self.hat = working * (X @ self.bread * X).sum(axis=1)
        self.vcov = self.dispersion * self.bread
        if robust:
            meat = X.T * (working * (self.pearson / (1 - self.hat)) ** 2) @ X
            self.vcov = self.bread @ meat @ self.bread
        self.se = np.sqrt(self.vcov.diagonal())

    def but(self, **changes):
        arguments = {name: getattr(self, name) for name in inspect.signature(Plain).parameters}
        return Plain(**arguments | changes)

    def on(self, rows):
        return self.but(X=self.X[rows], y=self.y[rows], w=self.w[rows], offset=self.offset[rows])

    def only(self, columns):
        return self.but(X=self.X[columns])

    def plus(self, **columns):
        return self.but(X=self.X.assign(**columns))

    @cached_property
    def null(self):
        return self.only(self.X.columns.intersection(["(Intercept)"]))

    @cached_property
    def loglik(self):
        if self.logistic:
            return -self.deviance / 2
        if not self.df:
            return np.inf
        spread = np.sqrt(self.deviance / self.n / self.w)
        return stats.norm.logpdf(self.y, self.mean, spread).sum()

    @cached_property
    def p_values(self):
        reference = stats.norm() if self.logistic else stats.t(self.df)
        return 2 * reference.sf(np.abs(self.coef / self.se))

    @cached_property
    def deleted_sigma(self):
        return np.sqrt((self.deviance - self.residuals**2 / (1 - self.hat)) / (self.df - 1))

    @cached_property
    def rstudent(self):
        if self.logistic:  # Williams' approximation
            squares = self.residuals**2 + self.hat * self.pearson**2 / (1 - self.hat)
            return np.sign(self.residuals) * np.sqrt(squares)
        return self.residuals / self.deleted_sigma / np.sqrt(1 - self.hat)

    @cached_property
    def cooks_distance(self):
        return (self.pearson / (1 - self.hat)) ** 2 * self.hat / self.dispersion / self.p

    def wald(self, chosen):
        return self.coef[chosen] @ np.linalg.solve(self.vcov[chosen][:, chosen], self.coef[chosen])

    def p_of_dropping(self, term):
        chosen = self.X.columns.str.startswith(term)
        if not self.df:
            return np.nan
        if self.logistic:
            rise = self.only(self.X.columns[~chosen]).deviance - self.deviance
            return stats.chi2.sf(rise, chosen.sum())
        return stats.f.sf(self.wald(chosen) / chosen.sum(), chosen.sum(), self.df)


@cache
def fitted_both_ways(name):
    fitter, data, given = AWKWARD[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinregWarning)
        fit = fitter(data)
    X = linreg.model_matrix(fit.formula, data).drop(columns="I(x - 2 * z)", errors="ignore")
    parts = data[["y"]].assign(w=1.0, offset=0.0).assign(**given).loc[X.index].query("w > 0")
    return fit, Plain(X.loc[parts.index], **parts, logistic=name == "glm", robust=name == "robust")


def last_term(table, plain):
    """The p-value in the last row that is a term, beside the plain one."""
    terms = table.index.difference(["Residuals", "<none>", "NULL"], sort=False)[-1:]
    return table.loc[terms].iloc[:, -1], [plain.p_of_dropping(term) for term in terms]


def of_rows(values, plain):
    return values.loc[plain.X.index]


def numbers(fit, plain):
    parameters = plain.p + (not plain.logistic)
    expected = {
        "nobs": plain.n,
        "rank": plain.p,
        "df_residual": plain.df,
        "deviance": plain.deviance,
        "null_deviance": plain.null.deviance,
        "sigma": np.sqrt(plain.dispersion),
        "loglik": plain.loglik,
        "aic": 2 * parameters - 2 * plain.loglik,
        "bic": np.log(plain.n) * parameters - 2 * plain.loglik,
    }
    if not plain.logistic:
        expected["r_squared"] = 1 - plain.deviance / plain.null.deviance
        expected["adj_r_squared"] = 1 - plain.dispersion / plain.null.dispersion
    return [getattr(fit, name) for name in expected], list(expected.values())


def confint(fit, plain):
    bounds = fit.confint(0.9).loc[plain.X.columns[-1]]
    if not plain.logistic:
        return bounds, plain.coef[-1] + plain.se[-1] * stats.t.ppf([0.05, 0.95], plain.df)
    X = plain.X
    held = [plain.but(X=X.iloc[:, :-1], offset=at * X.iloc[:, -1]) for at in bounds]
    return [one.deviance - plain.deviance for one in held], [stats.chi2.ppf(0.9, 1)] * 2


def predict(fit, plain):
    errors = np.sqrt((plain.X @ plain.vcov * plain.X.to_numpy()).sum(axis=1, skipna=False))
    return fit.predict(of_rows(DATA, plain), se_fit=True), np.c_[plain.eta, errors]


def linear_hypothesis(fit, plain):
    test = fit.linear_hypothesis(f"{plain.X.columns[-1]} = 0")
    return test.iloc[-1, -1], plain.p_values[-1]


def dfbetas(fit, plain):
    found = of_rows(fit.dfbetas(), plain)
    moves = plain.X @ plain.bread / np.sqrt(plain.bread.diagonal())
    sizes = np.sqrt(plain.working) * plain.residuals / (1 - plain.hat) / plain.deleted_sigma
    return found, moves.mul(sizes, axis="index")


def dfbeta(fit, plain):
    found, sizes = fit.dfbeta(), np.sqrt(plain.working) * plain.residuals / (1 - plain.hat)
    return of_rows(found, plain), (plain.X @ plain.bread).mul(sizes, axis="index")


def covratio(fit, plain):
    found, variances = fit.covratio(), plain.deleted_sigma**2 / (plain.deviance / plain.df)
    return of_rows(found, plain), variances**plain.p / (1 - plain.hat)


def ncv_test(fit, plain):
    found, squares = fit.ncv_test().statistic, plain.pearson**2 / (plain.deviance / plain.n)
    trend = Plain(pd.DataFrame({"one": 1.0, "mean": plain.mean}), squares)
    return found, (plain.n * squares.var() - trend.deviance) / 2


def bgtest(fit, plain):
    found, e = fit.bgtest().statistic, plain.pearson
    lagged = Plain(plain.X.mul(np.sqrt(plain.w), axis="index").assign(lag=np.r_[0, e[:-1]]), e)
    return found, plain.n * (1 - lagged.deviance / plain.deviance)


def vif(fit, plain):
    found = pd.DataFrame(fit.vif()).iloc[0, 0]
    slopes = plain.X.columns != "(Intercept)"
    vcov = plain.bread[slopes][:, slopes]
    first = plain.X.columns[slopes].str.startswith(fit.vif().index[0])
    inside, outside = (np.linalg.det(vcov[some][:, some]) for some in (first, ~first))
    return found, inside * outside / np.linalg.det(vcov)


def bptest(fit, plain):
    found, squares = fit.bptest().statistic, plain.pearson**2
    on_squares = Plain(plain.X.assign(one=1.0), squares)
    return found, plain.n - on_squares.deviance / squares.var()


def effect_sizes(fit, plain):
    found = fit.effect_sizes()["eta2_partial"][-1:]
    smaller = [plain.only(plain.X.columns[~plain.X.columns.str.startswith(t)]) for t in found.index]
    return found, [1 - plain.deviance / without.deviance for without in smaller]


def levene_test(fit, plain):
    found = fit.levene_test().statistic
    indicators = plain.X.filter(regex="^(g|flag)").to_numpy()
    cells = pd.Series(plain.pearson).groupby(indicators @ 2 ** np.arange(indicators.shape[1]))
    return found, stats.levene(*(cell for _, cell in cells)).statistic


def reset_test(fit, plain):
    found = fit.reset_test().statistic
    if plain.p == 1:  # the fitted values are constant
        return found, 0
    explained = plain.mean - plain.offset
    if plain.robust:  # it has an intercept, and the textbook's sandwich needs the digits
        explained = explained - explained.mean()
    curved = plain.plus(square=explained**2, cube=explained**3)
    if plain.robust:
        powers = curved.coef[-2:]
        return found, powers @ np.linalg.solve(curved.vcov[-2:, -2:], powers) / 2
    return found, (plain.deviance - curved.deviance) / 2 / curved.dispersion


def boxcox(fit, plain):
    best, scaled = fit.boxcox().best, plain.y / stats.gmean(plain.y)
    powers = np.clip(best + np.array([0, -0.01, 0.01]), -2, 2)
    misfits = [plain.but(y=special.boxcox(scaled, power)).deviance for power in powers]
    return misfits[0], min(misfits)


def diagnose(fit, plain):
    if plain.logistic:
        return fit.diagnose()["influence"].statistic, plain.cooks_distance.max()
    return abs(fit.diagnose()["outliers"].statistic), np.abs(plain.rstudent).max()


def plot(fit, plain):
    figure = fit.plot("residuals")
    pyplot.close(figure)
    drawn = np.unique(np.vstack([c.get_offsets() for c in figure.axes[0].collections]), axis=0)
    return np.sort(drawn[:, 1]), np.sort(plain.pearson)


def step(fit, plain):
    """With no charge for a coefficient, the search takes whatever it is offered."""
    return fit.step("~ . + extra", direction="forward", k=0).deviance, wider(plain).deviance


def cv(fit, plain):
    found, folds, errors = fit.cv("k").error, of_rows(DATA["k"], plain), []
    for fold in folds.unique():
        eta = plain.X @ plain.on(folds != fold).coef + plain.offset
        errors += list((plain.y - (special.expit(eta) if plain.logistic else eta))[folds == fold])
    return found, np.mean(np.square(errors))


def score(fit, plain):
    return fit.score(of_rows(DATA, plain)), np.mean(np.square(plain.y - plain.mean))


def boot(fit, plain):
    table = fit.boot(20).loc[plain.X.columns]
    is_near = (np.abs(np.log(table["std. error"] / plain.se)) < 1).all()
    return [*table["original"], is_near], [*plain.coef, True]


def emmeans(fit, plain):
    """The overall mean, at values of every predictor that are those of one row."""
    row = DATA.loc[plain.X.index[0]]
    table = fit.emmeans("~ 1", at={name: row[name] for name in predictors(fit)})
    x = plain.X.iloc[0].to_numpy()
    return table.loc[0, ["estimate", "SE"]], [plain.eta[0], np.sqrt(x @ plain.vcov @ x)]


def emtrends(fit, plain):
    more = wider(plain)
    table = fit.update("~ . + extra").emtrends(var="extra")
    return table.loc[0, ["estimate", "SE"]], [last_coefficient(more), more.se[-1]]


def avg_slopes(fit, plain):
    more = wider(plain)
    steepness = np.mean(more.mean * (1 - more.mean)) if plain.logistic else 1
    table = fit.update("~ . + extra").avg_slopes("extra")
    return table["estimate"], [steepness * last_coefficient(more)]


def delta_method(fit, plain):
    more = wider(plain)
    table, slope = fit.update("~ . + extra").delta_method("extra^2"), last_coefficient(more)
    return table.loc[0, ["estimate", "SE"]], [slope**2, 2 * abs(slope) * more.se[-1]]


def roc(fit, plain):
    found, (events, others) = fit.roc().auc, (plain.eta[plain.y == value] for value in (1, 0))
    return found, stats.mannwhitneyu(events, others).statistic / len(events) / len(others)


def tukey(fit, plain):
    """The two levels of a new factor differ by its coefficient."""
    more = plain.plus(high=1.0 * (DATA["extra"] > 0.5))
    table = linreg.TukeyHSD(fit.update("~ . + I(extra > 0.5)"), "I(extra > 0.5)")
    return table.iloc[0][["diff", "p adj"]], [last_coefficient(more), more.p_values[-1]]


def last_coefficient(plain):
    return plain.coef[-1] if plain.n >= plain.X.shape[1] else np.nan


def predictors(fit):
    return fit._data.description.typical


def wider(plain):
    return plain.plus(extra=DATA["extra"])


def nested(fit, plain):
    table = linreg.anova(fit, fit.update("~ . + extra"))
    return table.iloc[-1, -1], wider(plain).p_of_dropping("extra")


# Each gives what linreg found and what was expected. `m` is the fit and `p` the plain computation.
def saved_and_loaded(fit, plain):
    with TemporaryDirectory() as folder:
        fit.save(f"{folder}/fit.linreg")
        return predict(linreg.load(f"{folder}/fit.linreg"), plain)


VERBS = {
    "save": saved_and_loaded,
    "numbers": numbers,
    "pickle": lambda m, p: (pickle.loads(pickle.dumps(m)).coef().dropna(), p.coef),
    "coef": lambda m, p: (linreg.coef(m).dropna(), p.coef),
    "resid": lambda m, p: (of_rows(linreg.resid(m, "deviance"), p), p.residuals),
    "AIC": lambda m, p: (linreg.AIC(m, k=0), -2 * p.loglik),
    "BIC": lambda m, p: (linreg.BIC(m), m.bic),
    "logLik": lambda m, p: (linreg.logLik(m), p.loglik),
    "nobs": lambda m, p: (linreg.nobs(m), p.n),
    "deviance": lambda m, p: (linreg.deviance(m), p.deviance),
    "vcov": lambda m, p: (m.vcov().loc[p.X.columns, p.X.columns], p.vcov),
    "confint": confint,
    "summary": lambda m, p: (m.summary().coefficients.iloc[:, 3], p.p_values),
    "summarize": lambda m, p: (linreg.summarize(m)["coef"].dropna(), p.coef.round(4)),
    "tidy": lambda m, p: (m.tidy().set_index("term").loc[p.X.columns, "std.error"], p.se),
    "glance": lambda m, p: (m.glance().loc[0, ["deviance", "nobs"]], [p.deviance, p.n]),
    "augment": lambda m, p: (of_rows(m.augment(), p)[[".fitted", ".hat"]], np.c_[p.eta, p.hat]),
    "model_matrix": lambda m, p: (of_rows(m.model_matrix(), p)[p.X.columns], p.X),
    "dropped": lambda m, p: (len(m.dropped()), m.fitted().isna().sum()),
    "knots": lambda m, p: (len(m.knots()), 0),
    "fitted": lambda m, p: (of_rows(m.fitted(), p), p.mean),
    "residuals": lambda m, p: (of_rows(m.residuals("pearson"), p), p.pearson),
    "predict": predict,
    "update": lambda m, p: (m.update("~ . + extra").deviance, wider(p).deviance),
    "robust": lambda m, p: (m.robust().tidy()["std.error"].dropna(), p.but(robust=True).se),
    "anova": lambda m, p: last_term(m.anova(), p),
    "anova of two": nested,
    "anova_lm": lambda m, p: last_term(linreg.anova_lm(m).drop("Residual"), p),
    "Anova": lambda m, p: last_term(m.Anova(), p),
    "Anova3": lambda m, p: last_term(m.Anova(3), p),
    "drop1": lambda m, p: last_term(m.drop1(), p),
    "add1": lambda m, p: last_term(m.add1("extra"), wider(p)),
    "linear_hypothesis": linear_hypothesis,
    "emmeans": emmeans,
    "avg_slopes": avg_slopes,
    "avg_predictions": lambda m, p: (m.avg_predictions()["estimate"], [np.mean(p.mean)]),
    "delta_method": delta_method,
    "confusion": lambda m, p: (m.confusion(), pd.crosstab(p.mean > 0.5, p.y)),
    "roc": roc,
    "emtrends": emtrends,
    "TukeyHSD": tukey,
    "hatvalues": lambda m, p: (of_rows(m.hatvalues(), p), p.hat),
    "rstandard": lambda m, p: (
        of_rows(m.rstandard(), p),
        p.residuals / np.sqrt(p.dispersion * (1 - p.hat)),
    ),
    "rstudent": lambda m, p: (of_rows(m.rstudent(), p), p.rstudent),
    "cooks_distance": lambda m, p: (of_rows(m.cooks_distance(), p), p.cooks_distance),
    "dffits": lambda m, p: (
        of_rows(m.dffits(), p),
        p.residuals * np.sqrt(p.hat) / p.deleted_sigma / (1 - p.hat),
    ),
    "dfbetas": dfbetas,
    "dfbeta": dfbeta,
    "covratio": covratio,
    "influence_measures": lambda m, p: (of_rows(m.influence_measures()["hat"], p), p.hat),
    "alias": lambda m, p: (len(m.alias()), m.coef().isna().sum()),
    "ncv_test": ncv_test,
    "bgtest": bgtest,
    "outlier_test": lambda m, p: (m.outlier_test().iloc[0, 0], max(p.rstudent, key=abs)),
    "vif": vif,
    "bptest": bptest,
    "effect_sizes": effect_sizes,
    "levene_test": levene_test,
    "dwtest": lambda m, p: (m.dwtest().statistic, np.sum(np.diff(p.pearson) ** 2) / p.deviance),
    "shapiro_test": lambda m, p: (m.shapiro_test().statistic, stats.shapiro(p.pearson).statistic),
    "reset_test": reset_test,
    "boxcox": boxcox,
    "diagnose": diagnose,
    "plot": plot,
    "step": step,
    "cv": cv,
    "score": score,
    "boot": boot,
    "regtable": lambda m, p: (linreg.regtable(m=m).standard_errors["m"], np.diag(m.vcov()) ** 0.5),
    "compare": lambda m, p: (
        linreg.compare(m, m.update("~ . + extra"), folds=None).iloc[-1].filter(like="Pr(").max(),
        wider(p).p_of_dropping("extra"),
    ),
}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("name", AWKWARD)
def test_the_right_answer_or_a_listed_refusal(name, verb):
    fit, plain = fitted_both_ways(name)
    needs_classes = verb in ("confusion", "roc") and not plain.logistic
    if verb in ("effect_sizes", "levene_test") and plain.logistic:
        assert not hasattr(fit, verb)
        return
    lacks_factors = verb == "levene_test" and name not in (
        "zero weights",
        "aliased",
        "no intercept",
    )
    if needs_classes or lacks_factors or verb in REFUSED.get(name, "").split():
        with pytest.raises(LinregError):
            VERBS[verb](fit, plain)
        return
    found, expected = (np.asarray(side, float) for side in VERBS[verb](fit, plain))
    # A glm stops iterating where R does, which is a little short of the optimum.
    np.testing.assert_allclose(found, expected, rtol=1e-3 if plain.logistic else 1e-7, atol=1e-10)


def test_no_public_verb_is_left_out():
    takes_no_fit = {"lm", "glm", "knnreg", "regsubsets", "bestglm", "load_data"}
    takes_no_fit |= {"boot", "set_seed", "p_adjust", "pcr", "plsr", "aov", "manova"}
    takes_no_fit |= {"glm_nb", "glmnet", "ridge", "lasso", "load"}
    takes_no_fit |= {"smooth_spline", "loess", "gam", "lmer", "glmer", "feols", "ivreg", "t_test"}
    takes_no_fit |= {"lda", "qda", "naive_bayes", "knn", "multinom", "polr"}
    takes_no_fit |= {"coxph", "survfit", "survdiff"}
    # The verbs of one kind alone are tested in its folder.
    takes_no_fit |= {"fixef", "ranef", "ranova", "var_corr", "cox_zph", "wald", "zeta"}
    takes_no_fit |= {"prior", "means", "covariances", "tables", "brant_test", "scores", "loadings"}
    takes_no_fit |= {"sphericity", "dispersion_test"}  # of strata and of counts
    takes_no_fit |= {"pairs", "contrast", "summary_lm", "summary_aov"}  # or none of this grid
    public = {
        name
        for holder in (LinearModel, GeneralizedModel, linreg)
        for name, _ in inspect.getmembers(holder, inspect.isfunction)
        if not name.startswith("_")
    }
    assert public - takes_no_fit <= VERBS.keys()
