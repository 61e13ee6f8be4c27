"""Recognise a frame that is not the data that the user meant, and say which call would mend it."""

from linreg.sources.misread.headers import (
    hint_for_absent,
    needing_backticks,
    refuse_shifted_columns,
    refuse_swept_index,
    unknown_name,
)
from linreg.sources.misread.labels import refuse_misread_text
from linreg.sources.misread.quantities import as_numbers_problem

__all__ = [
    "as_numbers_problem",
    "hint_for_absent",
    "needing_backticks",
    "refuse_misread_text",
    "refuse_shifted_columns",
    "refuse_swept_index",
    "unknown_name",
]
