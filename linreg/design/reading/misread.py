"""The one check that the columns of a model mean what they seem to: `check_columns`.

Each chunk hands in a `NumericSample`. The rules themselves are in `sources/misread/`.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import isclose
from typing import Any

import numpy as np

from linreg.arrays import Array, Floats, range_of
from linreg.design.frame import Rows, Tally
from linreg.design.specification import Specification
from linreg.design.variables import FactorSeen, VariablesSeen
from linreg.errors import LinregError, listed, warn
from linreg.formula.syntax import Constant, Name, Node, walk
from linreg.sources.misread import missing_codes, totals
from linreg.sources.misread.labels import refuse_misread_text, warn_of_misread_categories
from linreg.sources.source import Chunk, Source

MAX_UNSAMPLED_ROWS = 2048
MAX_SEARCHED_ROWS, MAX_SEARCHED_COLUMNS = 1024, 4  # for subtotals, from each end of a chunk
_FROM_ENDS = slice(MAX_SEARCHED_ROWS), slice(None, -MAX_SEARCHED_ROWS - 1, -1)
_ENDS = {0: ("first", "1:"), -1: ("last", ":-1")}


@dataclass(frozen=True, eq=False)
class NumericSample:
    """Of the rows used: the first, the last, and enough others to show each column's extremes."""

    names: tuple[str, ...]
    values: Floats  # a row for each name. NaN is a gap
    ends: tuple[Any, Any]  # the labels of the first and last rows
    n_rows: int
    sums: Floats | None  # over all rows, used or not; None for a long chunk
    subtotals: tuple[str, ...]  # the refusals from the top and from the bottom, or ""

    @classmethod
    def of(
        cls, columns: dict[str, Array], rows: Rows, known: dict[str, Any], whole: bool
    ) -> "NumericSample":
        """`known` spares work: for some columns, their values in the rows used and their range."""
        n_rows, index, sums = len(next(iter(columns.values()))), rows.index, None
        if n_rows <= MAX_UNSAMPLED_ROWS:
            values = np.array(list(columns.values()), dtype=float)
            with np.errstate(all="ignore"):
                sums = values.sum(axis=1) if rows.are_all else np.nansum(values, axis=1)
            values = values if rows.are_all else values[:, rows.positions(n_rows)]
        else:
            used = [known.get(name) or (rows.of(column), None) for name, column in columns.items()]
            picks = missing_codes.sampled_rows(
                [(x, range_of(x) if ends is None else ends) for x, ends in used]
            )
            values = np.array([x[picks] for x, _ in used], dtype=float)
        subtotals = _subtotal_problems(columns, rows, whole)
        return cls(tuple(columns), values, (index[0], index[-1]), len(index), sums, subtotals)

    def __add__(self, other: "NumericSample") -> "NumericSample":
        if self.names != other.names:  # a column that is text in some chunks
            return self
        return NumericSample(
            self.names,
            np.hstack([self.values, other.values]),
            (self.ends[0], other.ends[1]),
            self.n_rows + other.n_rows,
            None if self.sums is None or other.sums is None else self.sums + other.sums,
            (self.subtotals[0], other.subtotals[1]),
        ).thinned()

    def thinned(self) -> "NumericSample":
        """What a chunk hands back, so that its rows stay where they are."""
        return replace(self, values=missing_codes.ends_and_extremes(self.values))


def check_columns(
    spec: Specification, variables: VariablesSeen, sample: NumericSample | None, tally: Tally
) -> None:
    """Look for quantities read as labels, rows of totals, and codes for missing values."""
    for seen in variables.values():
        if isinstance(seen, FactorSeen):
            _check_levels(seen, spec)
    if sample is None:
        return
    takes_all_rows = "subset" not in spec.options and tally.weighted == tally.complete
    if takes_all_rows and (problem := _totals_problem(sample, spec.source, tally)):
        raise LinregError(problem)
    for name, code, message in missing_codes.codes_found(sample.names, sample.values):
        if not any(_mentions(node, name, code) for node in spec.expressions):
            warn(message)


def _check_levels(seen: FactorSeen, spec: Specification) -> None:
    """A call such as factor(x) says that the levels are meant."""
    label, levels, formula = seen.label, seen.levels, spec.formula
    if not isinstance(formula.variables.get(label, formula.response), Name):
        return
    used = [level for level in levels.known if level in levels.occurring]
    if seen.kind == "text":
        refuse_misread_text(label, levels.known, used, levels.recurring)
    elif label in formula.predictors and label not in spec.contrasts:
        warn_of_misread_categories(label, used, levels.recurring)


def _totals_problem(sample: NumericSample, source: Source, tally: Tally) -> str:
    if any(sample.subtotals):
        return sample.subtotals[0] or sample.subtotals[1]
    values, sums = sample.values, sample.sums
    if values.shape[1] <= totals.MIN_PARTS:
        return ""
    if sums is None:  # they cost a pass, which is made only if an end stands far above the rest
        sizes = np.abs(values)
        if not (sizes[:, [0, -1]].max(axis=1) > 3 * np.fmax.reduce(sizes[:, 1:-1], 1)).any():
            return ""
        sums = source.reduce(sample.names, partial(_sums, sample.names))
    if (found := totals.grand_total_in(values, sample.names, sums, sample.n_rows)) is None:
        return ""
    end, shown_by = found
    (which, others), label = _ENDS[end], sample.ends[end]
    label = label.item() if isinstance(label, np.generic) else label
    is_at_end = sample.n_rows == tally.selected  # or else a footnote may follow it
    call = f"df[{others}]" if is_at_end else f"df.drop(index=[{label!r}])"
    return (
        f"The {which} row, {label}, is the total of the others in {listed(shown_by)}. "
        f"Leave it out, as with {call}. If it is an observation, pass subset='TRUE'."
    )


def _sums(names: tuple[str, ...], chunk: Chunk) -> Floats:
    columns = (chunk.columns[name] for name in names)
    return np.array(
        [np.nansum(c, dtype=float) if isinstance(c, np.ndarray) else 0 for c in columns]
    )


def _subtotal_problems(columns: dict[str, Array], rows: Rows, whole: bool) -> tuple[str, ...]:
    """Incomplete rows count in the sums. A chunk that is not the `whole` table may cut a group."""
    if rows.selected is not None:
        return "", ""
    names, problems = list(columns)[:MAX_SEARCHED_COLUMNS], ["", ""]
    values = np.array([[columns[name][end] for name in names] for end in _FROM_ENDS], dtype=float)
    if not rows.are_all:
        values[np.isnan(values)] = 0
    n_rows = values.shape[-1]
    left_over = totals.MAX_BETWEEN if whole and n_rows < MAX_SEARCHED_ROWS else n_rows // 2
    for side, (found, shown_by) in totals.subtotals_in(values, names, left_over).items():
        end = _FROM_ENDS[side]
        if found := [row for row in found if rows.complete is None or rows.complete[end][row]]:
            problems[side] = (
                f"The rows {listed(rows.labels[end][found].tolist())} are subtotals: each is the "
                f"total of the rows beside it in {listed(shown_by)}. Leave out every row of "
                "totals. If they are observations, pass subset='TRUE'."
            )
    return tuple(problems)


def _mentions(expression: Node, name: str, code: float) -> bool:
    """It has both the column and the code, as `I(x == -999)` does. The minus is an operator."""
    nodes = list(walk(expression))
    numbers = (n.value for n in nodes if isinstance(n, Constant) and isinstance(n.value, float))
    return any(isinstance(node, Name) and node.key == name for node in nodes) and any(
        isclose(abs(number), abs(code), rel_tol=2**-23) for number in numbers
    )
