"""`lda`, `qda`, `naive_bayes` and `knn`, and the models they return."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from linreg.arrays import Floats
from linreg.choices import NaAction
from linreg.design.specification import specify
from linreg.expressions.caller import Caller
from linreg.habits import hinting, refuse_unknown
from linreg.kinds.classes.model import ClassifierModel
from linreg.kinds.classes.responses import class_names, column_names
from linreg.models.base import Undefined
from linreg.models.generics import as_function
from linreg.random_stream import Seed
from linreg.report.layouts import missingness
from linreg.report.printout import Part
from linreg.report.table import Table, Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FOLDER = "linreg.kinds.classes.discriminants"
_ROWS = ("data", "subset", "na_action")


class RuleModel(ClassifierModel):
    """A classifier with no standard errors."""

    __slots__ = ()
    _OPTIONS: ClassVar[tuple[str, ...]] = (*_ROWS, "weights", "contrasts")
    _ARGUMENTS: ClassVar[tuple[str, ...]]  # its own, which are fields of its fit

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Refit with a changed formula, or with other arguments.

        >>> Smarket = load_data("Smarket")
        >>> knn("Direction ~ Lag1", Smarket).update("~ . + Lag2", k=3).k
        3
        """
        fit = self._changed(changes)
        refuse_unknown("update", changes, [*self._OPTIONS, *self._ARGUMENTS])
        return self._announced(fit.refit(fit.spec.updated(formula, changes, Caller())))

    def _changed(self, changes: dict[str, Any]) -> Any:
        own = {name: changes.pop(name) for name in self._ARGUMENTS if name in changes}
        return replace(self._fit, **own)

    def plot(self, which: Any = None, terms: Any = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw it. "boundary" shows the class predicted over two predictors, which `terms` names.

        "scores", which is the default for `lda`, shows the rows on the first discriminants.

        >>> qda("default ~ balance + income", Default).plot()
        <Figure ...>
        """
        from linreg.kinds.classes.plots import boundary, scores
        from linreg.plots.pictures import Plot, picture

        known: dict[str, Plot] = {"scores": scores} if "x" in self._TYPES else {}
        known["boundary"] = boundary
        which = next(iter(known)) if which is None else which
        return picture(known, self._fit, which, terms, None, 0.95, ax)


class BayesModel(RuleModel):
    __slots__ = ()

    def prior(self) -> Vector:
        """The probability of each class before the predictors are seen.

        >>> naive_bayes("default ~ balance", Default).prior()
            No    Yes
        0.9667 0.0333
        """
        return Vector.of(self._fit.prior, class_names(self._data.design))

    def _by_class(self, rows: Floats, columns: Any) -> Table:
        """A class whose rows have no weight has no estimates."""
        known = np.where(self._fit.counts[:, None] > 0, rows, np.nan)
        return Table.of(known, class_names(self._data.design), columns)

    def _call(self) -> list[Part]:
        return ["Call:", self._fit.spec.call(self._fit.function, *self._shown()), ""]

    def _shown(self) -> list[str]:
        return []

    def _remarks(self) -> list[Part]:
        remarks = [*missingness(self._data.tally.n_missing), *self._fit.notes]
        return ["", *remarks] if remarks else []


class NormalModel(BayesModel):
    __slots__ = ()
    _ARGUMENTS = ("prior",)

    def means(self) -> Table:
        """Of the model's columns, with a row for each class.

        >>> qda("default ~ balance", Default).means()
              balance
        No   803.9438
        Yes 1747.8217
        """
        return self._by_class(self._fit.means, column_names(self._data.design))

    def _changed(self, changes: dict[str, Any]) -> Any:
        """A prior goes by the classes' names, since the new rows may have other classes."""
        named = None if self._fit.given_prior is None else self.prior()
        return replace(self._fit, given_prior=changes.pop("prior", named))

    def _shown(self) -> list[str]:
        given = self._fit.given_prior
        return [] if given is None else [f"prior = c({', '.join(f'{p:.4g}' for p in given)})"]

    def _parts(self) -> list[Part]:
        parts: list[Part] = [*self._call(), "Prior probabilities of groups:", self.prior(), ""]
        return [*parts, "Group means:", self.means(), *self._discriminants(), *self._remarks()]

    def _discriminants(self) -> list[Part]:
        return []


class LdaModel(NormalModel):
    """A linear discriminant analysis, from `lda`.

    >>> lda("default ~ balance", Default).nobs
    10000
    """

    __slots__ = ()
    _RECORD = f"{_FOLDER}.normal:LinearDiscriminants"
    _TYPES = ("class", "prob", "x")

    def coef(self) -> Table:
        """R's `scaling`: the discriminants, signed so that the first class scores below zero.

        >>> Smarket = load_data("Smarket")
        >>> lda("Direction ~ Lag1 + Lag2", Smarket, subset="Year < 2005").coef()
                    LD1
        Lag1 -0.6420190
        Lag2 -0.5135293
        """
        return Table.of(self._fit.scaling.copy(), column_names(self._data.design), self._fit.axes)

    def _discriminants(self) -> list[Part]:
        parts: list[Part] = ["", "Coefficients of linear discriminants:", self.coef()]
        if len(squares := self._fit.separations**2) > 1:
            shares = Vector.of((squares / squares.sum()).round(4), self._fit.axes)
            parts += ["", "Proportion of trace:", shares]
        return parts


class QdaModel(NormalModel):
    """A quadratic discriminant analysis, from `qda`.

    >>> qda("default ~ balance", Default).nobs
    10000
    """

    __slots__ = ()
    _RECORD = f"{_FOLDER}.normal:QuadraticDiscriminants"

    def covariances(self) -> dict[str, Table]:
        """The covariance of the model's columns within each class.

        >>> Smarket = load_data("Smarket")
        >>> qda("Direction ~ Lag1", Smarket).covariances()["Up"].shape
        (1, 1)
        """
        names = column_names(design := self._data.design)
        each = zip(class_names(design), self._fit.roots, self._fit.counts, strict=True)
        return {name: Table.of(root.T @ root, names, names) for name, root, n in each if n}


class NaiveBayesModel(BayesModel):
    """A naive Bayes classifier, from `naive_bayes`.

    >>> naive_bayes("default ~ balance", Default).nobs
    10000
    """

    __slots__ = ()
    _RECORD = f"{_FOLDER}.naive:NaiveBayesFit"
    _OPTIONS = (*_ROWS, "weights")
    _ARGUMENTS = ("laplace", "ddof")

    def tables(self) -> dict[str, Table]:
        """For each predictor, a row for each class: its levels' probabilities, or its mean and SD.

        >>> naive_bayes("default ~ student", Default).tables()["student"]
                   No       Yes
        No  0.7085963 0.2914037
        Yes 0.6186186 0.3813814
        """
        design, tables = self._data.design, {}
        for (label, column), table in self._fit.tables.items():
            suffixes, is_factor = design.suffixes(label, True), label in design.factors
            name = label if is_factor else label + suffixes[column]
            headings = list(suffixes) if is_factor else ["mean", "sd"]
            tables[name] = self._by_class(table, headings)
        return tables

    def _shown(self) -> list[str]:
        laplace, ddof = self._fit.laplace, self._fit.ddof
        return [f"laplace = {laplace:g}"] * (laplace > 0) + ["ddof = 0"] * (ddof == 0)

    def _parts(self) -> list[Part]:
        parts: list[Part] = ["", "Naive Bayes Classifier for Discrete Predictors", ""]
        parts += [*self._call(), "A-priori probabilities:", "Y", self.prior(), ""]
        parts.append("Conditional probabilities:")
        for name, table in self.tables().items():
            parts += [_under_y(name, table), ""]
        return parts + self._remarks()[1:]


class KnnModel(RuleModel):
    """A K-nearest-neighbour classifier, from `knn`.

    >>> Smarket = load_data("Smarket")
    >>> knn("Direction ~ Lag1 + Lag2", Smarket, k=3)
    3-nearest-neighbour classifier of 2 classes on 1,250 rows
    Direction ~ Lag1 + Lag2
    """

    __slots__ = ()
    _OPTIONS = (*_ROWS, "contrasts")
    _ARGUMENTS = ("k", "seed")
    save: Any = Undefined(
        "knn predicts from its training rows, and a file holds no rows, so it cannot be saved. "
        "Keep the data, and fit it again."
    )

    @property
    def k(self) -> int:
        """The number of neighbours. Rows that tie with the k-th also vote."""
        return self._fit.k

    def _parts(self) -> list[Part]:
        size = f"{len(self._fit.votes)} classes on {self.nobs:,} rows"
        title = f"{self.k}-nearest-neighbour classifier of {size}"
        return [title, self.formula, *missingness(self._data.tally.n_missing)]


@hinting(CV="fit.cv('loo')")
def lda(
    formula: str,
    data: Any = None,
    *,
    prior: Any = None,
    weights: Any = None,
    subset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> LdaModel:
    """Linear discriminant analysis: normal classes that share one covariance.

    prior: a probability for each class, in order or as a dict. By default, its share of the rows.
    weights: how many times each row counts.

    >>> Smarket = load_data("Smarket")
    >>> fit = lda("Direction ~ Lag1 + Lag2", Smarket, subset="Year < 2005")
    >>> round(fit.confusion(Smarket.query("Year == 2005")).accuracy, 2)
    0.56
    """
    from linreg.kinds.classes.discriminants.normal import fit_lda

    options = {"weights": weights, "subset": subset, "contrasts": contrasts, "na_action": na_action}
    return LdaModel._announced(fit_lda(specify(formula, data, **options), prior))


@hinting(CV="fit.cv('loo')")
def qda(
    formula: str,
    data: Any = None,
    *,
    prior: Any = None,
    weights: Any = None,
    subset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> QdaModel:
    """Quadratic discriminant analysis: as `lda`, but each class has its own covariance.

    >>> Smarket = load_data("Smarket")
    >>> fit = qda("Direction ~ Lag1 + Lag2", Smarket, subset="Year < 2005")
    >>> round(fit.confusion(Smarket.query("Year == 2005")).accuracy, 2)
    0.6
    """
    from linreg.kinds.classes.discriminants.normal import fit_qda

    options = {"weights": weights, "subset": subset, "contrasts": contrasts, "na_action": na_action}
    return QdaModel._announced(fit_qda(specify(formula, data, **options), prior))


def naive_bayes(
    formula: str,
    data: Any = None,
    *,
    laplace: float = 0,
    ddof: int = 1,
    weights: Any = None,
    subset: Any = None,
    na_action: NaAction = "omit",
) -> NaiveBayesModel:
    """Classify as if the predictors were independent within a class, and each number normal.

    laplace: added to the count of every level of a factor in every class.
    ddof: a variance is divided by the class's rows less this. 0 gives scikit-learn's numbers.

    >>> Smarket = load_data("Smarket")
    >>> fit = naive_bayes("Direction ~ Lag1 + Lag2", Smarket, subset="Year < 2005")
    >>> round(fit.confusion(Smarket.query("Year == 2005")).accuracy, 2)
    0.59
    """
    from linreg.kinds.classes.discriminants.naive import fit_naive_bayes

    spec = specify(formula, data, weights=weights, subset=subset, na_action=na_action)
    return NaiveBayesModel(fit_naive_bayes(spec, laplace, ddof))


@hinting(prob="fit.predict(new, type='prob')", weights="a row for each case")
def knn(
    formula: str,
    data: Any = None,
    *,
    k: int = 1,
    seed: Seed | None = None,
    subset: Any = None,
    contrasts: Any = None,
    na_action: NaAction = "omit",
) -> KnnModel:
    """Classify by the votes of the `k` nearest rows, and of all that tie with the last.

    Distance is Euclidean over the model's columns, which are not scaled: write `scale(x)`.
    A tied vote goes to the class with the nearest row. With a stream from `set_seed` it is drawn,
    as R's `class::knn` draws it; a whole number starts such a stream afresh for each prediction.

    >>> Smarket = load_data("Smarket")
    >>> fit = knn("Direction ~ Lag1 + Lag2", Smarket, k=1, subset="Year < 2005")
    >>> fit.confusion(Smarket.query("Year == 2005")).accuracy
    0.5
    """
    from linreg.kinds.classes.discriminants.votes import fit_knn

    spec = specify(formula, data, subset=subset, contrasts=contrasts, na_action=na_action)
    return KnnModel(fit_knn(spec, k, seed))


covariances = as_function(QdaModel.covariances)
means = as_function(NormalModel.means)
prior = as_function(BayesModel.prior)
tables = as_function(NaiveBayesModel.tables)


def _under_y(name: str, table: Table) -> str:
    """As R prints a table whose two dimensions have names."""
    labels = [f"  {label}" for label in table.index]
    columns = ["[,1]", "[,2]"] if list(table.columns) == ["mean", "sd"] else table.columns
    text = repr(Table.of(table.to_numpy(), labels, columns))
    return f"{' ' * max(map(len, labels))}{name}\nY{text[1:]}"
