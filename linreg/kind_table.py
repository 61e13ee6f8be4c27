"""The one table by which the core reaches a kind of model, which is imported only when needed."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

# The class that users hold, by the fit's `function`. A file names the first row of its class.
KINDS = {
    "lm": "linreg.models.linear:LinearModel",
    "glm": "linreg.models.generalized:GeneralizedModel",
    "glm_nb": "linreg.models.generalized:GeneralizedModel",
    "aov": "linreg.kinds.experiments.model:AovModel",
    "aov_strata": "linreg.kinds.experiments.strata_model:StratifiedModel",
    "glmnet": "linreg.kinds.penalized.model:PenalizedModel",
    "pcr": "linreg.kinds.components.model:ComponentModel",
    "plsr": "linreg.kinds.components.model:ComponentModel",
}
# What `lm` and its model take from a kind. Only the data can tell if there are several responses.
FUNCTIONS = {
    "model_for": "linreg.kinds.experiments.model:model_for",
    "effect_sizes": "linreg.kinds.experiments.effect_sizes:effect_sizes",
}


@cache
def from_kind(function: str) -> Any:
    return resolve_name(FUNCTIONS[function])


def model_class(kind: str) -> Any:
    return resolve_name(KINDS[kind])


def record_class(kind: str) -> Any:
    """What has the kind's `written` and `read`. `_RECORD` may name it, to put off its import."""
    record = model_class(kind)._RECORD
    return resolve_name(record) if isinstance(record, str) else record
