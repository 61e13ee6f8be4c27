"""What the models that hold several regressions share."""

from typing import Any, NoReturn

from linreg.design.model_data import ModelData
from linreg.errors import UnavailableError
from linreg.fitting.linear import LinearFit
from linreg.models.linear import LinearModel


class SeveralRegressions(LinearModel):
    """One regression for each response or stratum.

    Every verb that is not redefined asks for the one `_fit`, and is told the way out.
    """

    __slots__ = ("_fits",)

    def __init__(self, fits: Any) -> None:
        self._fits = fits

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return type(self), (self._fits,)

    @property
    def _fit(self) -> NoReturn:  # type: ignore[override]
        raise UnavailableError(self._way_out())

    @property
    def _first(self) -> LinearFit:
        return self._fits.first

    @property
    def _data(self) -> ModelData:
        return self._first.data

    def _way_out(self) -> str:
        raise NotImplementedError

    def _changed(self, changes: dict[str, Any]) -> Any:
        return LinearModel(self._first)._changed(changes)
