"""`boot`, for any statistic."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from linreg.arrays import Integers
from linreg.errors import LinregError
from linreg.models.base import Model
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.random_stream import Seed


def boot(
    data: Any,
    statistic: Callable[[Any, Integers], Any] | int | None = None,
    R: int = 1000,
    *,
    seed: "Seed" = 0,
    level: float = 0.95,
) -> Table:
    """Bootstrap `statistic(data, rows)`, where `rows` are positions: its bias, error and interval.

    The statistic gives a number or several; a Series or a dict names them. With a stream from
    `set_seed` as `seed`, the resamples are those of R's `boot`. The result has `replicates`.
    `boot(fit, R)` is `fit.boot(R)`.

    >>> boot(Boston["medv"], lambda y, rows: y.iloc[rows].median(), seed=set_seed(1)).iloc[0, :3]
    original      21.200000
    bias           0.022950
    std. error     0.377808
    Name: t1*, dtype: float64
    """
    from linreg.selection.validation.bootstrap import bootstrap_statistic
    from linreg.selection.validation.scoring import takes_two

    if isinstance(data, Model):
        if callable(statistic):
            raise LinregError("boot(fit) is for its coefficients. For a statistic, pass the data.")
        model: Any = data  # one with no standard errors says that it has no boot
        return model.boot(R if statistic is None else statistic, seed=seed, level=level)
    shape: Any = getattr(data, "shape", ())  # a lazy table does not know its own
    is_held = bool(shape) and isinstance(shape[0], int)
    if not (is_held or isinstance(data, list | tuple | range)):
        raise LinregError(
            f"boot takes a table in memory, an array or a list, not a {type(data).__name__}. "
            "For a fit's coefficients, pass the fit."
        )
    if len(data) < 2:
        raise LinregError("The bootstrap needs at least two rows.")
    if not (callable(statistic) and takes_two(statistic)):
        raise LinregError(
            "statistic must be a function of the data and the positions of a resample's rows, "
            f"such as lambda d, rows: d.iloc[rows].mean(); got {statistic!r:.60}."
        )
    return bootstrap_statistic(data, statistic, R, seed, level)
