"""`load`, and which models `save` takes."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from linreg.errors import LinregError
from linreg.kinds.components.model import ComponentModel
from linreg.kinds.experiments.model import AovModel
from linreg.kinds.experiments.strata_model import StratifiedModel
from linreg.kinds.penalized.model import PenalizedModel
from linreg.models.base import Model
from linreg.models.generalized import GeneralizedModel
from linreg.models.linear import LinearModel

MODELS: dict[str, Any] = {
    "lm": LinearModel,
    "glm": GeneralizedModel,
    "aov": AovModel,
    "aov_strata": StratifiedModel,
    "glmnet": PenalizedModel,
    "pcr": ComponentModel,
    "plsr": ComponentModel,
}


def load(
    path: str | PathLike[str],
    *,
    data: Any = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Any:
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
    return MODELS[kind](fit)


def save(model: Model, path: Any) -> None:
    from linreg.storage import files

    if len(names := getattr(model._fit, "responses", ())) > 1:
        raise LinregError(
            "A file holds a fit of one response. Save each by itself, as in "
            f"fit[{names[0]!r}].save(path)."
        )
    kinds = [kind for kind, known in MODELS.items() if type(model) is known]
    if not kinds:
        raise LinregError(
            "This model cannot be saved: it predicts from its training rows, and a file holds no "
            "rows. Keep the data, and fit it again."
        )
    fit: Any = model._fit
    if isinstance(model, PenalizedModel):
        fit = model._path_fit
    files.save(path, kinds[0] if len(kinds) == 1 else fit.function, model._data, fit)
