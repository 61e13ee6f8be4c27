"""R's rules for the cells of each kind of table. As in R, a column's name decides its format."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask, column_at
from linreg.labels import level_label
from linreg.report.grid import Grid, label, labels_of
from linreg.report.numbers import format_column, format_p_values, rounded, stars, zap_small

Numbers = dict[int, Floats]  # the numeric columns, by position
Cells = dict[int, list[str]]

STATISTICS = ("F", "Cp", "Chisq")  # and any that is named as "F value" is
ON_ONE_SCALE = ("estimate", "SE", "lower", "upper")


def plain(table: pd.DataFrame, digits: int = 7) -> Grid:
    """A matrix or a data frame: each column is formatted by itself."""
    return _grid(table, {}, digits)


def sparse(table: pd.DataFrame, digits: int = 7) -> Grid:
    """A matrix with blanks for what is missing, and with p-values written as in a test."""
    cells = {}
    for j, name in enumerate(table.columns):
        if table.dtypes.iloc[j].kind not in "fiu":
            continue
        values = table.iloc[:, j].to_numpy(float)
        is_p = label(name).startswith("Pr(")
        cells[j] = (
            format_p_values(values, 3, nan="") if is_p else format_column(values, digits, nan="")
        )
    return _grid(table, cells, digits)


def anova(table: pd.DataFrame, digits: int = 5) -> Grid:
    """An analysis of variance or deviance, with blanks for what is missing."""
    numbers, p_values = _split(table, names := labels_of(table.columns))
    cells = {
        j: format_column(_anova_values(names[j], values, digits), digits)
        for j, values in numbers.items()
    }
    grid = _with_p_values(table, cells, p_values, digits, nan="NA")
    for j, values in (numbers | p_values).items():
        undefined = _undefined(table, names[j])
        for i in np.flatnonzero(np.isnan(values)):
            grid.columns[j][i] = "NaN" if undefined[i] else ""
    return grid


def coefficients(table: pd.DataFrame, digits: int = 4) -> Grid:
    """Estimates and standard errors in one common format, then the statistic and its p-value."""
    numbers, p_values = _split(table, names := labels_of(table.columns))
    paired = [j for j in numbers if names[j] in ("Estimate", "Std. Error")]
    cells = {
        j: format_column(_rounded(values, _test_digits(digits)), digits, nan="NaN")
        for j, values in numbers.items()
        if j not in paired
    }
    if paired:
        together = np.concatenate([numbers[j] for j in paired])
        common = format_column(_rounded(together, _decimals(together, digits)), digits, nan="NaN")
        cells |= {j: common[k * len(table) : (k + 1) * len(table)] for k, j in enumerate(paired)}
    grid = _with_p_values(table, cells, p_values, digits, nan="NaN")
    for aliased in np.isnan(numbers[paired[0]]).nonzero()[0] if paired else ():
        for column in grid.columns:
            column[aliased] = column[aliased].replace("NaN", " NA").removeprefix(" ")
    return grid


STYLES: dict[str, Callable[..., Grid]] = {
    "matrix": plain,
    "frame": plain,
    "sparse": sparse,
    "anova": anova,
    "coefficients": coefficients,
}


def column_cells(column: pd.Series, digits: int) -> list[str]:
    """A column of any type, as R prints it in a data frame."""
    column = column.infer_objects() if column.dtype == object else column
    if column.dtype.kind == "f":
        return format_column(_doubles(column.values), digits)
    missing = "NA" if column.dtype.kind in "biu" else "<NA>"
    pairs = zip(column, column.isna(), strict=True)
    return [missing if is_missing else _cell(value) for value, is_missing in pairs]


def _doubles(values: Any) -> Floats:
    if isinstance(values, np.ndarray):
        return values.astype(float, copy=False)
    return values.to_numpy(float, na_value=np.nan)


def _cell(value: object) -> str:
    return str(value).upper() if isinstance(value, bool | np.bool_) else label(value)


def _grid(table: pd.DataFrame, cells: Cells, digits: int, codes: list[str] | None = None) -> Grid:
    """The grid of these cells; the columns that have none yet are formatted plainly."""
    names = labels_of(table.columns)
    columns = [
        cells[j] if j in cells else column_cells(table.iloc[:, j], digits)
        for j in range(len(names))
    ]
    return Grid(labels_of(table.index), names, columns, codes or [])


def _split(table: pd.DataFrame, names: list[str]) -> tuple[Numbers, Numbers]:
    """The numeric columns: those that are not p-values, and those that are."""
    numbers: Numbers = {}
    p_values: Numbers = {}
    for j, name in enumerate(names):
        if (column := column_at(table, j)).dtype.kind in "fiu":
            kind = p_values if name.startswith(("Pr(", "P(", "p-value")) else numbers
            kind[j] = _doubles(column)
    return numbers, p_values


def _with_p_values(
    table: pd.DataFrame, cells: Cells, p_values: Numbers, digits: int, nan: str
) -> Grid:
    """Add the p-values, and stars if the last column has one below 0.1."""
    tails = {j: format_p_values(p, _test_digits(digits), nan=nan) for j, p in p_values.items()}
    last = p_values.get(table.shape[1] - 1, np.empty(0)).tolist()
    codes = list(map(stars, last)) if any(p < 0.1 for p in last) else None
    return _grid(table, cells | tails, digits, codes)


def _undefined(table: pd.DataFrame, name: str) -> Mask:
    """The rows in which a missing value is R's NaN, from 0/0, and not its NA, for no value."""
    if name == "Mean Sq":
        return np.ones(len(table), bool)
    statistic = next((column for column in table if _is_statistic(label(column))), None)
    if statistic is None or "Df" not in table or name not in (statistic, "Pr(>F)"):
        return np.zeros(len(table), bool)
    is_term = [label(row).strip() not in ("Residuals", "") for row in table.index]
    is_tested = (table["Df"].abs() > 0) & np.array(is_term, bool)
    return (is_tested & table[statistic].isna()).to_numpy()


def _is_statistic(name: str) -> bool:
    return name in STATISTICS or name[1:] == " value"


def _anova_values(name: str, values: Floats, digits: int) -> Iterable[float]:
    """Statistics are rounded and counts left alone; the rest go through R's `zapsmall`."""
    if _is_statistic(name):
        return _rounded(values, _test_digits(digits))
    return values if name.endswith("Df") else zap_small(values, digits)


def _test_digits(digits: int) -> int:
    """The decimals of a test statistic, which are also the significant digits of its p-value."""
    return max(1, min(5, digits - 1))


def _decimals(values: Floats, digits: int) -> int:
    """Enough decimals to give the smallest value `digits` significant figures."""
    sizes = [size for size in map(abs, values.tolist()) if 0 < size < math.inf]
    return max(1, digits - 1 - math.floor(math.log10(min(sizes)))) if sizes else 1


def _rounded(values: Floats, decimals: int) -> list[float]:
    return [rounded(x, decimals) for x in values.tolist()]


def estimates_grid(table: pd.DataFrame) -> Grid:
    """Keys, then numbers. An estimate and its interval have the decimals that its SE deserves."""
    numbers = {name: table[name].to_numpy(float) for name in ON_ONE_SCALE if name in table}
    cells, texts = _to_common_decimals(numbers), []
    for name, column in table.items():
        if name == "statistic":
            cells[name] = [_fixed(value, 3) for value in column]
        elif name == "p_value":
            cells[name] = ["<0.0001" if p < 0.0001 else _fixed(p, 4) for p in column]
        elif column.dtype.kind == "f":
            cells.setdefault(name, format_column(column, 5, nan="NaN"))
        else:
            cells[name] = [label(level_label(value)) for value in column]
            texts.append(label(name))
    return Grid(None, list(map(label, table)), [cells[name] for name in table], flush_left=texts)


def _to_common_decimals(numbers: dict[str, Floats]) -> dict[str, list[str]]:
    """Enough for three digits of the smallest standard error, or of a hundredth of the largest."""
    errors = numbers.get("SE", np.empty(0))
    errors = errors[np.isfinite(errors) & (errors > 0)]
    if len(errors):
        sizes = np.abs(np.concatenate(list(numbers.values())))
        least, most = max(errors.min(), errors.max() / 100), sizes[np.isfinite(sizes)].max()
        if least > 1e-5 and most < min(1e9 * least, 1e12):
            decimals = max(0, 2 - math.floor(math.log10(least)))
            return {name: [_fixed(x, decimals) for x in xs] for name, xs in numbers.items()}
    return {name: format_column(values, 4, nan="NaN") for name, values in numbers.items()}


def _fixed(value: float, decimals: int) -> str:
    if not math.isfinite(value) or abs(value) > 1e12:
        return format_column([value], 4, nan="NaN")[0]
    return f"{value:z.{decimals}f}"
