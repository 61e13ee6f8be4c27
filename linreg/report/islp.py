"""R's tables in the layouts of the book's Python edition, ISLP. They print as pandas does."""

import pandas as pd

from linreg.report.escaping import EscapingFrame

SEQUENTIAL = {
    "Df": "df",
    "Sum Sq": "sum_sq",
    "Mean Sq": "mean_sq",
    "F value": "F",
    "Pr(>F)": "PR(>F)",
}
COMPARISON = {
    "Res.Df": "df_resid",
    "RSS": "ssr",
    "Df": "df_diff",
    "Sum of Sq": "ss_diff",
    "F": "F",
    "Pr(>F)": "Pr(>F)",
}


def coefficient_layout(coefficients: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The book's `summarize`, which holds rounded values, from R's four columns."""
    estimates, errors, statistics, p_values = coefficients.to_numpy(float).T.tolist()
    letter = coefficients.columns[2][0]  # of "t value" or "z value"
    columns = {
        "coef": [_rounded(x, 4) for x in estimates],
        "std err": [_rounded(x, 3) for x in errors],
        letter: [_rounded(x, 3) for x in statistics],
        f"P>|{letter}|": [round(p, 3) for p in p_values],
    }
    return EscapingFrame(columns, index=names, dtype=float)


def sequential_layout(table: pd.DataFrame) -> pd.DataFrame:
    """The book's `anova_lm` of one fit."""
    return _renamed(table, SEQUENTIAL, ["Residual" if n == "Residuals" else n for n in table.index])


def comparison_layout(table: pd.DataFrame) -> pd.DataFrame:
    """The book's `anova_lm` of several fits."""
    return _renamed(table, COMPARISON, None).fillna({"df_diff": 0.0})


def _rounded(x: float, digits: int) -> float:
    """`digits` decimals, or that many significant digits of a very large or small value."""
    return round(x, digits) if 1e-4 <= abs(x) < 1e4 else float(f"{x:.{digits}g}")


def _renamed(table: pd.DataFrame, names: dict[str, str], index: list[str] | None) -> pd.DataFrame:
    values = table.reindex(columns=list(names)).to_numpy(float)
    return EscapingFrame(values, index, list(names.values()), copy=True)
