"""R's linear-model workflow in Python."""

from linreg.errors import LinregError, LinregWarning

__all__ = ["LinregError", "LinregWarning"]
