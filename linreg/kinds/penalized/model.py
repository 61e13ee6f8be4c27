"""`glmnet`, `ridge` and `lasso`, and their results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.choices import NaAction, ScaleName, SeriesOrFrame
from linreg.design.specification import specify
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError, fraction, one_of, true_or_false, warn
from linreg.fitting.generalized.families import family_of
from linreg.fitting.losses import Cost
from linreg.formula.dialect import WIDE
from linreg.formula.syntax import wrapped
from linreg.habits import briefly, hinting
from linreg.models.base import HidingUndefined, Model, Undefined
from linreg.random_stream import Seed
from linreg.report.layouts import missingness
from linreg.report.printout import Part
from linreg.report.table import Table, Vector
from linreg.selection.validation.result import CrossValidation
from linreg.sources.source import require_rows

if TYPE_CHECKING:
    from linreg.kinds.penalized.fit import PathFit
    from linreg.kinds.penalized.validation import TunedPath

_OTHER_SCALE = (
    "lambdas=, which is on glmnet's scale: for ridge, ElasticNet's alpha times y.std(ddof=0), "
    "and for the lasso that alpha itself"
)


class PenalizedModel(Model):
    """A regression for each value of lambda, from `glmnet`, `ridge` or `lasso`.

    The methods take `s`: a lambda, or several for a column each. By default it is all of `lambdas`.

    >>> lasso("medv ~ lstat + rm + age", Boston, lambdas=[10, 1, 0.1])
    <BLANKLINE>
    Call:  glmnet(medv ~ lstat + rm + age, data = Boston, alpha = 1)
    <BLANKLINE>
      Df  %Dev Lambda
    1  0  0.00   10.0
    2  2 62.39    1.0
    3  3 63.84    0.1
    """

    __slots__ = ()
    _fit: "TunedPath"
    _RECORD = "linreg.kinds.penalized.file"
    _HINTS: ClassVar = {"lambda_": "fit.lambdas", "beta": "fit.coef()", "coef_": "fit.coef(s)"}

    def __init__(self, fit: "PathFit") -> None:
        from linreg.kinds.penalized.validation import TunedPath

        self._fit = TunedPath(fit.data, fit)

    @property
    def _path_fit(self) -> "PathFit":
        return self._fit.fit

    @property
    def _sizes(self) -> Integers:
        return np.count_nonzero(self._path_fit.path.coefficients[:, 1:], axis=1)

    def _call(self, function: str) -> str:
        penalty = self._path_fit.settings.penalty
        own = [f'family = "{self.family}"'] * (self.family != "gaussian")
        own += [f"alpha = {self.alpha:g}", *["standardize = FALSE"] * (not penalty.standardize)]
        own += ["penalty.factor = ..."] * (penalty.factors is not None)
        own += [f"thresh = {penalty.thresh:g}"] if penalty.thresh else []
        return f"\n{wrapped(f'Call:  {self._data.spec.call(function, *own)}')}\n"

    def _parts(self) -> Iterable[Part]:
        table = self.summary()
        shown = {"Df": table["Df"], "%Dev": table["%Dev"].round(2), "Lambda": _signif(self.lambdas)}
        yield from (self._call("glmnet"), Table.of(shown, style="anova"))
        yield from missingness(self._data.tally.n_missing)

    @property
    def lambdas(self) -> Floats:
        """The penalties of the path, from the largest down, on glmnet's scale."""
        return self._path_fit.path.lambdas.copy()

    @property
    def alpha(self) -> float:
        """The lasso's share of the penalty."""
        return self._path_fit.settings.penalty.alpha

    @property
    def family(self) -> str:
        """The family's name."""
        return self._path_fit.settings.family.name

    def summary(self) -> Table:
        """For each lambda, the number of nonzero slopes and the percent of deviance explained.

        >>> int(lasso("Salary ~ .", Hitters).summary()["Df"].max())
        19
        """
        percents = 100 * self._path_fit.path.explained.clip(0)
        columns = {"Df": self._sizes, "%Dev": percents, "Lambda": self.lambdas}
        return Table.of(columns, pd.RangeIndex(1, len(percents) + 1), style="frame", digits=4)

    def coef(self, s: Any = None, *, exact: bool = True) -> Vector | Table:
        """The coefficients at `s`, in the data's units. `exact=False` interpolates, as R does.

        >>> lasso("medv ~ lstat + rm + age", Boston).coef(1).round(2).tolist()
        [3.09, -0.56, 4.21, 0.0]
        """
        design, (coefficients, columns) = self._data.design, self._at(s, exact)
        values = coefficients.T[design.first :] + 0.0  # a copy, and without -0
        if columns is None:
            return Vector.of(values[:, 0], design.names)
        return Table.of(values, design.names, columns)

    @hinting(newx="newdata=, with the columns of the data", x="exact=True alone, without x and y")
    def predict(
        self,
        newdata: Any = None,
        s: Any = None,
        *,
        type: Literal[ScaleName, "coefficients", "class"] = "link",
        exact: bool = True,
        back_transform: bool | str = False,
        unseen: Unseen = "error",
    ) -> SeriesOrFrame:
        """Predictions at `s`; NaN where a predictor is missing, unless one `s` drops it.

        `type` is "link", "response", "coefficients", or for a binomial fit the likelier "class".
        `back_transform`, at one `s`, and `unseen` are as for `lm`.

        >>> fit = ridge("default ~ balance + income", Default, family="binomial")
        >>> fit.predict(Default.head(2), 0.01, type="response").round(3).tolist()
        [0.009, 0.009]
        """
        if isinstance(newdata, Real):
            raise LinregError(f"The new rows come first. For the fitted ones, write s={newdata}.")
        classes = ["class"] * self._path_fit.settings.family.is_binomial
        type = one_of("type", type, ["link", "response", "coefficients", *classes])
        if type == "coefficients":
            return self.coef(s, exact=exact)
        from linreg.inference.effects.back_transform import back_transformed
        from linreg.kinds.penalized.fit import predicted, without_dropped

        data, (coefficients, columns) = self._data, self._at(s, exact)
        if columns is None and newdata is not None:
            data, coefficients = without_dropped(data, coefficients)
        family = self._path_fit.settings.family if type != "link" or back_transform else None
        predict = partial(predicted, coefficients, family, columns is None)
        if back_transform:
            one = self._only(s, exact, "back_transform")
            predict = back_transformed(one, predict, back_transform)
        found = data.predicted(new_rows(newdata, unseen), predict, columns)
        if type != "class":
            return found
        levels = getattr(self._data.design.response, "levels", (0, 1))
        return found.map(lambda p: levels[int(p > 0.5)], na_action="ignore")

    def score(
        self,
        newdata: Any,
        cost: Cost | None = None,
        *,
        s: Any = None,
        back_transform: bool | str = False,
    ) -> float:
        """As for `lm`, at one `s`. With none, a path takes the `lambda_min` of its own `cv()`.

        >>> round(lasso("medv ~ .", Boston[::2]).score(Boston[1::2], s=0.1), 1)
        21.7
        """
        from linreg.selection.validation.new_rows import error_on

        fit = self._fit if s is None else self._only(s, True, "score")
        return error_on(newdata, fit, cost, back_transform)

    def fitted(self, s: Any = None) -> Any:
        """The mean response of each fitted row, at `s`.

        >>> lasso("Salary ~ .", Hitters).fitted([100, 10]).shape
        (263, 2)
        """
        return self.predict(None, s, type="response")

    def residuals(self, s: Any = None) -> Any:
        """The responses minus `fitted(s)`.

        >>> round(lasso("Salary ~ .", Hitters).residuals(10).std())
        323
        """
        from linreg.kinds.penalized.fit import predicted

        coefficients, columns = self._at(s, True)
        predict = partial(predicted, coefficients, self._fit.family, columns is None)
        return self._data.per_row(lambda matrix: (matrix.frame.y - predict(matrix).T).T, columns)

    def cv(self, folds: Any = 10, *, seed: Seed = 0, cost: Cost | None = None) -> "PathValidation":
        """The cross-validated error at each lambda, as `cv.glmnet` gives it.

        `folds` is as for an `lm` fit. A stream from `set_seed` as `seed` gives R's folds.
        `cost` is "deviance", "mse", "mae", "class", or a function of responses and their means.

        >>> train = set_seed(1).sample(263, 131)
        >>> fit = lasso("Salary ~ .", Hitters.dropna(), subset=train)
        >>> round(fit.cv(10, seed=set_seed(1)).lambda_min, 6)
        9.286955
        """
        from linreg.kinds.penalized.validation import cross_validate_path, glmnet_loss

        require_rows(self._data.spec.source)
        loss = glmnet_loss(self._path_fit, cost)
        found = cross_validate_path(self._path_fit, folds, seed, loss)
        if not np.isfinite(found.error).any():
            raise LinregError("The held-out cost is not finite at any lambda. Try another cost.")
        figures = found.error, found.se, found.by_fold, found.unscored
        return PathValidation(*figures, fit=self, measure=loss.title)._announced()

    def plot(self, xvar: str = "lambda", *, ax: Any = None) -> Any:
        """The coefficients against log "lambda", their L1 "norm" or the "dev"iance explained.

        >>> lasso("Salary ~ .", Hitters).plot("norm")
        <Figure ...>
        """
        from linreg.kinds.penalized import drawing  # matplotlib is slow to import
        from linreg.plots.drawing import figures

        design, path = self._data.design, self._path_fit.path
        slopes = pd.DataFrame(path.coefficients.T[1:], design.names[design.intercept :])
        axes = {
            "lambda": (drawing.log_lambdas(path.lambdas), "log(λ)"),
            "norm": (slopes.abs().sum().to_numpy(), "L1 norm"),
            "dev": (path.explained, "Fraction of deviance explained"),
        }
        places, label = axes[one_of("xvar", xvar, axes)]
        sizes = self._sizes
        return figures.figure(
            [lambda on: drawing.coefficient_paths(on, slopes, places, label, sizes)], ax
        )

    def _at(self, s: Any, exact: bool) -> tuple[Floats, Any]:
        """A row of coefficients for each lambda, and the lambdas unless there is just the one."""
        fit = self._path_fit
        if s is None and len(fit.path.lambdas) > 1:
            return fit.path.coefficients, fit.path.lambdas.tolist()
        lambdas = fit.path.lambdas if s is None else _lambdas("s", s)
        return fit.coefficients(lambdas, exact), lambdas.tolist() if np.ndim(s) else None

    def _only(self, s: Any, exact: bool, purpose: str) -> "TunedPath":
        """What predicts at one lambda. It is not for refitting."""
        fit, (coefficients, columns) = self._path_fit, self._at(s, exact)
        if columns is not None:
            raise LinregError(f"{purpose} needs one lambda. Give s=, or use cv().model().")
        if s is None:
            return self._fit
        lambdas = _lambdas("s", s)
        path = replace(fit.path, lambdas=lambdas, coefficients=coefficients)
        data = replace(self._data, remembered=None)  # a file's smearing is for its own lambda
        return replace(self._fit, data=data, fit=replace(fit, path=path))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PathValidation(HidingUndefined, CrossValidation[pd.Series]):
    """`error` and `se` by lambda, and the path itself as `fit`.

    >>> lasso("Salary ~ .", Hitters).cv(10, seed=set_seed(1))
    <BLANKLINE>
    Call:  cv.glmnet(Salary ~ ., data = Hitters, alpha = 1)
    ...
    """

    fit: PenalizedModel
    measure: str

    _HINTS: ClassVar = {
        "cvm": "error",
        "cvsd": "se",
        "alpha_": "lambda_min",
        "mse_path_": "by_fold",
    }

    adjusted = Undefined("A path's cross-validation has no adjusted error. Use error.")
    score = Undefined("A fit is scored, not its cross-validation. Use model().score(new).")
    save = Undefined("A file holds a fit, not its cross-validation. Use model().save(path).")

    @property
    def _places(self) -> list[int]:
        """The least error, and the first within a standard error of it. Ties go to more penalty."""
        error = self.error.fillna(np.inf).to_numpy()
        best = int(error.argmin())
        return [best, int((error <= error[best] + self.se.fillna(0).iloc[best]).argmax())]

    @property
    def lambda_min(self) -> float:
        """The lambda with the least error."""
        return float(self.error.index[self._places[0]])

    @property
    def lambda_1se(self) -> float:
        """The largest lambda whose error is within one standard error of the least."""
        return float(self.error.index[self._places[1]])

    def _parts(self) -> Iterable[Part]:
        at = np.array(self._places)
        columns = {
            "Lambda": self.fit.lambdas[at],
            "Index": at + 1,
            "Measure": self.error.to_numpy()[at],
            "SE": self.se.to_numpy()[at],
            "Nonzero": self.fit._sizes[at],
        }
        yield from (self.fit._call("cv.glmnet"), f"Measure: {self.measure} \n")
        yield Table.of(columns, ["min", "1se"], style="anova", digits=4)
        yield from self._notes()

    def coef(self, s: Any = "lambda.1se") -> Vector | Table:
        """The path's coefficients at "lambda.1se", "lambda.min" or a number.

        >>> len(lasso("Salary ~ .", Hitters).cv().coef("lambda.min"))
        20
        """
        return self.fit.coef(self._chosen(s))

    def model(self, s: Any = "1se") -> PenalizedModel:
        """The fit at one lambda: "1se", "min" or a number. It is the thing to save.

        It predicts one column, and new rows need no value of a predictor that it dropped.

        >>> tuned = lasso("medv ~ lstat + age", Boston).cv().model()
        >>> tuned.predict({"lstat": [5]}).round().tolist()
        [28.0]
        """
        if len(lambdas := _lambdas("s", self._chosen(s))) > 1:
            raise LinregError("s must be one lambda. For several, use the path, which is fit.")
        return PenalizedModel(self.fit._path_fit.at(lambdas))

    def predict(self, newdata: Any = None, s: Any = "lambda.1se", **options: Any) -> SeriesOrFrame:
        """The path's predictions at "lambda.1se", "lambda.min" or a number.

        >>> len(lasso("Salary ~ .", Hitters).cv().predict(Hitters.head(3)))
        3
        """
        return self.fit.predict(newdata, self._chosen(s), **options)

    def plot(self, *, ax: Any = None) -> Any:
        """The error against log lambda, with bars, and both chosen lambdas marked.

        >>> ridge("Salary ~ .", Hitters).cv().plot()
        <Figure ...>
        """
        from linreg.kinds.penalized import drawing  # matplotlib is slow to import
        from linreg.plots.drawing import figures

        marked = {"lambda_min": self.lambda_min, "lambda_1se": self.lambda_1se}
        shown = (self.error, self.se, self.measure, marked, self.fit._sizes)
        return figures.figure([lambda on: drawing.error_by_lambda(on, *shown)], ax)

    def _chosen(self, s: Any) -> Any:
        if not isinstance(s, str):
            return s
        name = one_of("s", s.replace("_", ".").removeprefix("lambda."), ("min", "1se"))
        return self.lambda_min if name == "min" else self.lambda_1se


@hinting(
    alphas=_OTHER_SCALE,
    x="a formula, as in glmnet('y ~ .', x.assign(y=y))",
    nfolds="fit.cv(10)",
    foldid="fit.cv(labels)",
    intercept="a formula with - 1",
    l1_ratio="alpha=, and lambdas= for the size of the penalty",
)
def glmnet(
    formula: str,
    data: Any = None,
    *,
    alpha: float = 1,
    family: Literal["gaussian", "binomial", "poisson"] = "gaussian",
    lambdas: Any = None,
    standardize: bool = True,
    penalty_factor: Any = None,
    thresh: float | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
) -> PenalizedModel:
    """Fit the elastic net for each of a sequence of penalties.

    alpha: the lasso's share of the penalty, from 0 (ridge) to 1.
    family: "gaussian", "binomial" or "poisson", with the responses that `glm` takes.
    lambdas: the penalties, on glmnet's scale. By default they are glmnet's own.
    standardize: penalize the columns as if each had variance 1.
    penalty_factor: each column's multiple of the penalty, in order or as a dict by column or term.
        0 always keeps a column, and inf leaves it out.
    thresh: stop a gaussian path early, as glmnet does at its default of 1e-7. Without it the path
        converges. So do those of the other families, with a warning if it is given.

    The other arguments are those of `lm`.

    >>> glmnet("Salary ~ .", Hitters, alpha=0.5).lambdas[:3].round(1).tolist()
    [510.6, 465.2, 423.9]
    """
    from linreg.kinds.penalized.fit import Settings, fit_path
    from linreg.kinds.penalized.solve.scaling import Penalty

    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not 0 <= float(alpha) <= 1:
        raise LinregError(
            f"alpha must be from 0 (ridge) to 1 (the lasso); got {alpha!r}. The size of the "
            "penalty, which scikit-learn calls alpha, is lambdas=."
        )
    thresh = None if thresh is None else fraction("thresh", thresh)
    distribution = family_of(one_of("family", family, ("gaussian", "binomial", "poisson")))
    if thresh and not distribution.is_linear:
        warn(f"thresh has no effect: a {distribution.name} path always converges. Leave it out.")
        thresh = None
    settings = Settings(
        distribution,
        Penalty(float(alpha), true_or_false("standardize", standardize), thresh=thresh),
        None if lambdas is None else np.unique(_lambdas("lambdas", lambdas))[::-1],
    )
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action, dialect=WIDE)
    fit = fit_path(spec, settings, penalty_factor)
    if not fit.problem.null.deviance:
        raise LinregError(f"The response {spec.formula.response} is constant in the rows used.")
    if not fit.problem.scaling.multipliers.any():
        raise LinregError("A penalized fit needs a predictor that varies in the rows used.")
    return PenalizedModel(fit)


def ridge(formula: str, data: Any = None, **options: Any) -> PenalizedModel:
    """`glmnet` with `alpha=0`, which shrinks every coefficient and drops none.

    >>> ridge("Salary ~ .", Hitters).coef(11498).round(2).tolist()[:3]
    [407.36, 0.04, 0.14]
    """
    return briefly(glmnet)(formula, data, alpha=0, **_without_alpha("ridge", options))


def lasso(formula: str, data: Any = None, **options: Any) -> PenalizedModel:
    """`glmnet` with `alpha=1`, which sets some coefficients to exactly 0.

    >>> b = lasso("Salary ~ .", Hitters).coef(100)
    >>> b[b != 0].index.tolist()
    ['(Intercept)', 'Hits', 'Walks', 'CRuns', 'CRBI', 'PutOuts']
    """
    return briefly(glmnet)(formula, data, alpha=1, **_without_alpha("lasso", options))


def _without_alpha(function: str, options: dict[str, Any]) -> dict[str, Any]:
    if "alpha" in options:
        raise LinregError(
            f"{function} has no alpha=. The size of the penalty is {_OTHER_SCALE}. For a mix of "
            "ridge and the lasso, use glmnet(alpha=)."
        )
    return options


def _lambdas(argument: str, given: Any) -> Floats:
    try:
        values = np.atleast_1d(given)
    except ValueError:  # lists of uneven lengths
        values = np.empty(0)
    is_numeric = values.dtype.kind in "iuf" and values.ndim == 1 and len(values)
    if not (is_numeric and (values >= 0).all() and np.isfinite(values).all()):
        raise LinregError(
            f"{argument} must be one or more finite numbers that are 0 or above, such as "
            f"fit.cv().lambda_min; got {given!r:.60}."
        )
    return values.astype(float)


def _signif(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
