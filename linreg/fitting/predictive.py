"""What everything that predicts has in common, be it lm, glm or nearest neighbours.

`cv` and `compare` ask for no more than this. A kind with no coefficients gives its `data`, a
`refit` and a `predictor`, and overrides the rest where it can do better:

    predicts_classes = True     a classifier, scored by default by the share that is wrong
    losses                      its own costs, such as Cox's partial likelihood
    resampling                  whole groups in place of rows, or a parametric bootstrap
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from linreg.arrays import Floats
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.fitting.generalized.families import GAUSSIAN, Family, prior_weights
from linreg.fitting.losses import LOSSES_OF_CLASSES, Loss, losses_of_means

# The mean response of each row of a chunk, or whatever else the fit's `losses` need of a row.
# It is NaN where the fit cannot predict.
Predictor = Callable[[ModelMatrix], Floats]


@dataclass(frozen=True, eq=False)
class Resampling:
    """What `cv` and `boot` may take as independent. By default it is the rows.

    A variable here is a column's name or other expression, or a label for each fitted row.
    """

    # `cv(10)` deals the groups of this variable, so the fit must predict groups that it never saw.
    held_out_together: Any = None
    # `boot` draws whole clusters: (("firm",), ("year",)) two ways, (("firm", "year"),) their cells.
    # One that is drawn twice keeps its label, so a model of the groups' variance should `simulate`.
    groupings: tuple[tuple[Any, ...], ...] = ()
    # Draws the fitted rows' responses from the model. With it, `boot` is parametric.
    simulate: Callable[[np.random.Generator], Floats] | None = None


class Predictive(ABC):
    data: ModelData
    function: str  # that fits it, as in its printed call
    notes: tuple[str, ...] = ()  # what is wrong with it: warned of once, and on every printout
    # Distances and penalties change when a column is rescaled. A regression's predictions do not.
    depends_on_scale: ClassVar[bool] = True
    # Whether a row of weight 5 is five cases, as in a table of counts, or one that is more precise.
    weights_count_cases: ClassVar[bool] = False

    @abstractmethod
    def refit(self, data: ModelData) -> Self:
        """The same kind of model on other data."""

    @abstractmethod
    def predictor(self) -> Predictor:
        """It may be sent to Dask's workers."""

    def for_new_rows(self) -> tuple[ModelData, Predictor]:
        """What to read of rows that it was not fitted to, and how to predict them."""
        return self.data, self.predictor()

    @property
    def predicts_classes(self) -> bool:
        """If so, y has the classes' codes from 0, and `predictor` a probability for every class."""
        return False

    @property
    def is_tabulated(self) -> bool:
        """Whether the rows are a table of counts. Fractional weights are taken as a survey's."""
        has_counts = self.weights_count_cases and "weights" in self.spec.options
        return has_counts and not self.data.reduce(_n_fractions)

    @property
    def family(self) -> Family:
        """That whose deviance `cost="deviance"` is."""
        return GAUSSIAN

    @property
    def losses(self) -> dict[str, Loss]:
        """Those that `cost=` can name. The first is the default."""
        return LOSSES_OF_CLASSES if self.predicts_classes else losses_of_means(self.family)

    def resampling(self) -> Resampling:
        return Resampling()

    @property
    def spec(self) -> Specification:
        return self.data.spec

    @property
    def design(self) -> Design:
        return self.data.design

    @property
    def nobs(self) -> int:
        return self.data.tally.weighted

    @property
    def has_offset(self) -> bool:
        return self.spec.has_offset

    @property
    def description(self) -> str:
        """The formula, and what else tells this model from others, on one line."""
        return f"{self.spec.formula.text} ({self.function})"

    @property
    def figures(self) -> dict[str, float]:
        """Its own measures of fit, by broom's names where broom has one, such as "r.squared"."""
        return {}

    def left_out_predictor(self) -> Predictor | None:
        """Predicts each fitted row from all the others, if that needs no refitting."""
        return None

    @property
    def is_least_squares(self) -> bool:
        """An lm is, and so is a plain gaussian glm. A gaussian family alone does not make it so."""
        return False

    # What a file holds besides the fields that `storage/files.py` writes for any kind.

    @property
    def saved_as(self) -> str:
        """Its row of `kind_table.KINDS`, which differs if one function has two kinds of fit."""
        return self.function

    def written(self) -> dict[str, Any]:
        """Numbers, text, arrays of doubles, and lists and dicts of those. Nothing of any one row.

        Labels go through `storage.values.write_value`, and are never the keys of a dict.
        """
        return {}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        """The inverse of `written`.

        `common` has whichever of `data`, `estimates`, `sandwich` and `notes` are its fields.
        """
        return cls(**common)


def _n_fractions(matrix: ModelMatrix) -> int:
    return int(np.count_nonzero(prior_weights(matrix.frame) % 1))


def linear_means(coefficients: Floats, matrix: ModelMatrix) -> Floats:
    """From the coefficients of [1, X], which have an intercept even if the formula has none."""
    first, offset = matrix.design.first, matrix.frame.offset
    means = matrix.times(coefficients[first:]) + first * coefficients[0]
    return means if offset is None else (means.T + offset).T
