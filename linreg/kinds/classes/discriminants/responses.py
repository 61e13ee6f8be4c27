"""Read a response as classes, be it text, a factor, true and false, or whole numbers."""

from typing import Any

import pandas as pd

from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData, Work
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.design.variables import Factor, Numeric
from linreg.errors import LinregError, held_warnings
from linreg.expressions.caller import NOBODY
from linreg.sources.source import Result


def read_classes(spec: Specification | ModelData, work: Work[Result]) -> tuple[ModelData, Result]:
    """A response of numbers is read again as a factor, and `work` waits until then."""
    data, (is_whole, result) = read(spec, lambda matrix: _if_classes(matrix, work))
    if not isinstance(response := data.design.response, Numeric):
        return data, result
    if not all(is_whole) or len(response.suffixes) > 1:
        raise LinregError(
            f"The response must be one column of classes, and {response.label} is a measurement. "
            "Use cut() to make classes of it, or factor() if each of its values is one."
        )
    with held_warnings():  # the first reading gave them
        return read(data.spec.updated("factor(.) ~ .", {}, NOBODY), work)


def _if_classes(matrix: ModelMatrix, work: Work[Result]) -> tuple[list[bool], Any]:
    if isinstance(matrix.design.response, Factor):
        return [], work(matrix)
    return [bool((matrix.frame.y % 1 == 0).all())], None


def require_classes(data: ModelData, n_found: int, function: str) -> None:
    if not data.design.terms:
        raise LinregError(f"{function} needs at least one predictor to tell the classes apart.")
    if data.spec.formula.offsets:
        raise LinregError(f"{function} has no linear predictor for an offset. Drop it.")
    if n_found < 2:
        raise LinregError(
            f"{function} needs rows of two or more classes, and {data.spec.formula.response} has "
            "only one in the rows used."
        )


def classes_of(design: Design) -> Factor:
    assert isinstance(design.response, Factor)  # `read_classes` has seen to it
    return design.response


def class_names(design: Design) -> pd.Index:
    return pd.Index(classes_of(design).names(full=True), dtype=str)


def column_names(design: Design) -> pd.Index:
    return design.names[int(design.intercept) :]
