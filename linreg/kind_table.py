"""The one table by which the core reaches a kind of model, which is imported only when needed."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

# For each kind that a file can name, the class that users hold.
KINDS = {
    "lm": "linreg.models.linear:LinearModel",
    "glm": "linreg.models.generalized:GeneralizedModel",
    "aov": "linreg.kinds.experiments.model:AovModel",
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
