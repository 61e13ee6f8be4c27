"""What every model of classes has: one `predict`, `confusion` and `roc`."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd

from linreg.choices import SeriesOrFrame
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import one_of
from linreg.habits import hinting
from linreg.kinds.classes.responses import class_names, class_type
from linreg.models.base import Model
from linreg.report.escaping import EscapingSeries

if TYPE_CHECKING:
    from linreg.models.classification import Confusion, Roc

_FOR_INTERVALS = "emmeans() or avg_predictions() of a fit from multinom() or polr()"


class ClassifierModel(Model):
    """It gives each row a probability for every class."""

    __slots__ = ()
    _TYPES: ClassVar[tuple[str, ...]] = ("class", "prob")

    @hinting(se_fit=_FOR_INTERVALS, interval=_FOR_INTERVALS)
    def predict(
        self,
        newdata: Any = None,
        type: Literal["class", "prob", "x", "probs", "posterior", "raw"] = "class",
        *,
        unseen: Unseen = "error",
    ) -> SeriesOrFrame:
        """The likeliest class of each row; missing where a predictor is.

        type: or "prob", a column for each class; or for `lda`, "x", the discriminant scores.

        >>> lda("default ~ balance", Default).predict({"balance": [500, 2500]}).tolist()
        ['No', 'Yes']
        """
        fit, design, newdata = self._fit, self._data.design, new_rows(newdata, unseen)
        is_rs_word = type in ("probs", "posterior", "raw")  # nnet's, MASS's and e1071's
        type = "prob" if is_rs_word else one_of("type", type, self._TYPES)
        if type == "x":
            return self._data.predicted(newdata, fit.scorer(), fit.axes)
        chances = self._data.predicted(newdata, fit.predictor(), class_names(design))
        if type == "prob":
            return chances
        dtype = class_type(design)
        if isinstance(chances, pd.DataFrame):
            return _likeliest(chances, dtype)
        return chances.map_partitions(_likeliest, dtype, meta=_likeliest(chances._meta, dtype))

    def fitted(self) -> pd.DataFrame:
        """The probability of each class, on the fitted rows.

        >>> qda("default ~ balance", Default).fitted().shape
        (10000, 2)
        """
        return self.predict(type="prob")

    def confusion(self, newdata: Any = None, threshold: float | None = None) -> "Confusion":
        """Predicted against true classes. The second of two is predicted above `threshold`.

        >>> lda("default ~ balance + student", Default).confusion(threshold=0.2).to_numpy()
        array([[9432,  138],
               [ 235,  195]])
        """
        from linreg.models.classification import Confusion

        return Confusion.of_fit(self._fit, newdata, threshold)

    def roc(self, newdata: Any = None) -> "Roc":
        """The ROC curve of two classes, with the area under it in `auc`.

        >>> round(lda("default ~ balance + student", Default).roc().auc, 2)
        0.95
        """
        from linreg.models.classification import Roc

        return Roc.of_fit(self._fit, newdata)


def _likeliest(chances: pd.DataFrame, dtype: pd.CategoricalDtype) -> pd.Series:
    """The first of those that tie. It goes by columns, as `argmax` is slow on short rows."""
    columns = chances.to_numpy().T
    most, is_later = columns.max(axis=0), True
    codes = -pd.isna(most).astype(np.min_scalar_type(-len(columns)))
    for column in columns[:-1]:
        is_later &= column < most
        codes += is_later
    return EscapingSeries(pd.Categorical.from_codes(codes, dtype=dtype), chances.index)
