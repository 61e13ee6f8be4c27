"""R's `print` of an aov, of its strata, and of a fit with several responses."""

from collections.abc import Iterator, Sequence

import numpy as np

from linreg.design.design import Design
from linreg.fitting.linear import LinearFit
from linreg.inference.summary import call_text, remarks
from linreg.kinds.experiments.responses_fit import MultivariateFit, response_names
from linreg.kinds.experiments.strata_fit import GRAND_MEAN, StratifiedFit
from linreg.kinds.experiments.stratum import Decomposition
from linreg.kinds.experiments.variance_tables import (
    sums_of_squares,
    tested_strata,
)
from linreg.report.grid import LINE_WIDTH, aligned, label, width
from linreg.report.layouts import missing_note
from linreg.report.numbers import format_column, format_number, zap_small

MAX_RESPONSES = 20


def coefficients_lines(fit: MultivariateFit) -> Iterator[str]:
    first, responses = fit.first, fit.responses[:MAX_RESPONSES]
    yield from ["Call:", call_text(first), ""]
    yield "Coefficients:" if len(first.design.names) else "No coefficients"
    if len(first.design.names):
        values = fit.reported.T[:MAX_RESPONSES]
        columns = np.reshape(format_column(values.ravel(), 4), values.shape).tolist()
        yield from _matrix(list(first.design.names), responses, columns, "left", gap=2)
    yield from _left_out(fit.responses)
    yield from [*remarks(first), *fit.notes]


def aov_lines(
    fit: LinearFit, decomposition: Decomposition, notes: Sequence[str] = ()
) -> Iterator[str]:
    yield from ["Call:", f"   {call_text(fit)}", ""]
    yield from _terms(decomposition, fit.design, response_names(fit.data), len(fit.design.names))
    yield from filter(None, [missing_note(fit.data.tally.n_missing)])
    yield from [*remarks(fit), *notes]


def strata_lines(fit: StratifiedFit) -> Iterator[str]:
    responses = response_names(fit.first.data)
    yield from ["Call:", call_text(fit.first)]
    if GRAND_MEAN in fit.strata:
        means = format_column(fit.strata[GRAND_MEAN].sequential.coefficients[0, :MAX_RESPONSES])
        yield from ["", f"Grand Mean{'s' * (len(responses) > 1)}: {' '.join(means)}"]
    for number, (name, stratum) in enumerate(tested_strata(fit).items(), 1):
        n_columns = int(stratum.triangle[:, : len(stratum.terms)].any(axis=0).sum())
        yield from ["", f"Stratum {number}: {label(name)}", ""]
        yield from _terms(stratum.sequential, fit.first.design, responses, n_columns)
    yield from filter(None, [missing_note(fit.first.data.tally.n_missing), *fit.notes])
    yield from fit.layout


def _terms(
    decomposition: Decomposition, design: Design, responses: list[str], n_columns: int
) -> Iterator[str]:
    terms, df, squares = sums_of_squares(decomposition, design)
    squares, is_one = squares[:, :MAX_RESPONSES], len(responses) == 1
    zapped = np.reshape(zap_small(squares.ravel(), 7), squares.shape)
    cells = zip(*map(format_column, zapped.T), strict=True)
    columns = [[*column, str(count)] for column, count in zip(cells, df, strict=True)]
    labels = [*(["Sum of Squares"] if is_one else responses[:MAX_RESPONSES]), "Deg. of Freedom"]
    yield from [
        "Terms:",
        *_matrix(labels, terms, columns, "right", gap=1),
        *_left_out(responses),
        "",
    ]
    if decomposition.df_residual:
        errors = map(format_number, np.sqrt(squares[-1] / decomposition.df_residual))
        yield f"Residual standard error{'s' * (not is_one)}: {' '.join(errors)}"
    if decomposition.by_term():
        if lost := n_columns - len(decomposition.kept):
            yield f"{lost} out of {n_columns} effects not estimable"
        factor = np.abs(decomposition.factor)
        is_diagonal = np.triu(factor, 1).sum() <= 1e-8 * factor.trace()
        yield f"Estimated effects {'are balanced' if is_diagonal else 'may be unbalanced'}"


def _left_out(responses: list[str]) -> list[str]:
    more = len(responses) - MAX_RESPONSES
    return [f"[{more:,} responses left out]"] if more > 0 else []


def _matrix(
    labels: list[str], names: list[str], columns: list[list[str]], side: str, gap: int
) -> list[str]:
    """Columns that do not fit on a line go beneath the others, as in R."""
    margin = aligned(["", *map(label, labels)], "left")
    blocks = [margin]
    for name, column in zip(names, columns, strict=True):
        cells = [" " * gap + cell for cell in aligned([label(name), *column], side)]
        if blocks[-1] is not margin and width(blocks[-1][0] + cells[0]) > LINE_WIDTH:
            blocks.append(margin)
        blocks[-1] = [line + cell for line, cell in zip(blocks[-1], cells, strict=True)]
    return [line for block in blocks for line in block]
