"""Check the rows: does any lie far from the fit or from the others, or decide the fit alone?"""

from functools import partial

from scipy import special

from linreg.arrays import Floats, Mask
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.checks.findings import (
    ALPHA,
    MAX_ROWS,
    Finding,
    advising,
    call,
    judged,
    p_text,
)
from linreg.diagnostics.influence import Influence, Largest, bonferroni_table, influence_of
from linreg.errors import LinregError
from linreg.fitting.fit import Fit

RISKY_LEVERAGE = 0.2  # a row then decides a fifth of its own fitted value
RISKY_DISTANCE = 0.5  # Cook's, in a row of unusual leverage
LARGE_DISTANCE = 1.0  # Cook's, in any row


def outliers_and_leverage(fit: Fit, name: str) -> tuple[Finding, Finding]:
    influence, unusual = influence_of(fit), _unusual_leverage(fit)

    def largest_in(matrix: ModelMatrix) -> tuple[Largest, Largest, Largest]:
        rows = influence(matrix.counted())
        hat = rows.hatvalues
        risky = (hat > unusual) & ((hat > RISKY_LEVERAGE) | (rows.cooks_distance > RISKY_DISTANCE))
        return _largest(rows, rows.rstudent), _largest(rows, hat), _largest(rows, hat, risky)

    studentized, hats, risky = fit.data.reduce(largest_in)
    found = _outliers(fit, name, studentized), _leverage(fit, name, hats, risky)
    return _if_in_one_order(fit, found[0]), _if_in_one_order(fit, found[1])


def cooks_distances(fit: Fit, name: str) -> Finding:
    return _if_in_one_order(fit, _influence(fit, name))


def _if_in_one_order(fit: Fit, finding: Finding) -> Finding:
    """A row's number means nothing if the chunks come in another order each time."""
    try:
        fit.data.require_one_order("Naming the rows")
    except LinregError as refusal:
        return Finding(finding.check, "not checked", str(refusal))
    return finding


def _influence(fit: Fit, name: str) -> Finding:
    found, influence = partial(Finding, "influence"), influence_of(fit)

    def largest_in(matrix: ModelMatrix) -> tuple[Largest, Largest]:
        rows = influence(matrix.counted())
        distances = rows.cooks_distance
        return _largest(rows, distances), _largest(rows, distances, distances > LARGE_DISTANCE)

    distances, large = fit.data.reduce(largest_in)
    if not distances.count:
        return found("not checked", "No row has a Cook's distance.")
    largest = float(distances.values.iloc[0])
    evidence = f"The largest Cook's distance is {largest:.3g}, in row {distances.values.index[0]}."
    if not large.count:
        return found("ok", evidence, largest)
    evidence += f" {large.count:,} row(s) move the estimates by a standard error or more."
    step = _listing(name, large, ".cooksd")
    return found("problem", evidence, largest, rows=tuple(large.values.index), next_step=step)


def _outliers(fit: Fit, name: str, studentized: Largest) -> Finding:
    table = bonferroni_table(fit, studentized)
    largest, _, p = table.iloc[0].tolist()
    evidence = (
        f"The largest studentized residual is {largest:.3g}, in row {table.index[0]}, "
        f"with Bonferroni {p_text(p)}."
    )
    rows = tuple(table.index[table["Bonferroni p"].to_numpy() < ALPHA])
    found = judged("outliers", largest, p, evidence, rows=rows)
    advice = "Look for mistakes in the data, or for a missing predictor."
    return advising(found, advice, call(name, "outlier_test"))


def _leverage(fit: Fit, name: str, hats: Largest, risky: Largest) -> Finding:
    found, largest = partial(Finding, "high leverage"), float(hats.values.iloc[0])
    if fit.rank == fit.design.intercept:
        return found("not checked", "There is no predictor in which a row could stand out.")
    evidence = (
        f"The largest leverage is {largest:.3g}, in row {hats.values.index[0]}, "
        f"which is {largest * fit.nobs / fit.rank:.1f} times the mean."
    )
    if not risky.count:
        return found("ok", evidence, largest)
    evidence += f" The fit leans on {risky.count:,} row(s) far from the rest."
    step = _listing(name, risky, ".hat")
    return found("problem", evidence, largest, rows=tuple(risky.values.index), next_step=step)


def _unusual_leverage(fit: Fit) -> float:
    """Three times the mean, or if more, what no row is likely to reach with normal predictors.

    The leverage is then the intercept's share, 1/n, and a beta variable's share of the rest.
    """
    n, least = fit.nobs, fit.design.intercept / fit.nobs
    slopes = max(fit.rank - fit.design.intercept, 1)
    beta = special.betainccinv(slopes / 2, fit.df_residual / 2, ALPHA / n)
    return min(max(least + (1 - least) * beta, 3 * fit.rank / n), 1 - 1e-9)


def _largest(rows: Influence, values: Floats, among: Mask | slice = slice(None)) -> Largest:
    return Largest.of(values[among], rows.matrix.frame.rows.index[among], MAX_ROWS)


def _listing(name: str, rows: Largest, column: str) -> str:
    return f'{call(name, "augment")}.nlargest({max(len(rows.values), 5)}, "{column}")'
