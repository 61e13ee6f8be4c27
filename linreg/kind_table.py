"""The one table by which the core reaches a kind of model, which is imported only when needed."""

from pkgutil import resolve_name
from typing import Any

# For each kind that a file can name, the class that users hold.
KINDS = {
    "lm": "linreg.models.linear:LinearModel",
    "glm": "linreg.models.generalized:GeneralizedModel",
}


def model_class(kind: str) -> Any:
    return resolve_name(KINDS[kind])
