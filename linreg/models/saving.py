"""Open a saved fit as the model that users hold."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from linreg.kind_table import model_class

if TYPE_CHECKING:
    from linreg.models.generalized import GeneralizedModel
    from linreg.models.linear import LinearModel

    class LoadedModel(LinearModel, GeneralizedModel, Any):  # type: ignore[misc]
        """For editors, which offer lm's and glm's verbs. It passes for a model of any kind."""


def load(
    path: str | PathLike[str],
    *,
    data: Any = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> "LoadedModel":
    """Open a fit that `fit.save(path)` wrote, in this or any earlier version. It runs no code.

    data: the rows that were fitted, for the verbs that need them, such as `residuals` and `plot`.
        Other rows are refused. `summary`, `predict`, `emmeans` and the like need none.
    functions: your own functions that the formula calls, by name.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     lm("medv ~ lstat", Boston).save(f"{folder}/fit.linreg")
    ...     fit = load(f"{folder}/fit.linreg", data=Boston)
    >>> fit.residuals().head(2).round(3).tolist()
    [-5.823, -4.27]
    """
    from linreg.storage import files

    kind, fit = files.load(path, data, functions)
    return model_class(kind)(fit)
