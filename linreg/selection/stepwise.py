"""R's `step`: add or drop the term that lowers AIC most, until none does."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from linreg.design.caller import Caller
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, one_of
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import GeneralizedFit
from linreg.formula.formula import Term
from linreg.formula.syntax import wrapped
from linreg.inference.marginal import cost_of_dropping
from linreg.inference.single_terms import addable, criterion, droppable, scope_text
from linreg.progress import tracked
from linreg.report.numbers import format_number
from linreg.report.table import Table
from linreg.selection.pool import Pool, on_same_rows

LEAST_GAIN = 1e-7


def stepwise(
    start: Fit, scope: Any, direction: str | None, k: float, trace: Callable[[str], None] | None
) -> Specification:
    usual = "backward" if scope is None else "both"
    direction = one_of("direction", direction or usual, ("both", "backward", "forward"))
    if not isinstance(k, int | float) or not 0 <= k < np.inf:
        raise LinregError(f"k, the charge for a coefficient, must be zero or more; got {k!r}.")
    if direction == "forward" and scope is None:
        raise LinregError("A forward search needs terms to add. Give scope='~ x + z'.")
    largest, lower = _bounds(start, scope)
    pool = Pool(largest, replace(start, sandwich=None))
    upper = pool.data.design.plain_terms
    spelling = {frozenset(term): term for term in upper}
    fit = pool.fit(pool.design(spelling[frozenset(term)] for term in start.design.plain_terms))
    if not np.isfinite(_aic(fit, k)):
        raise LinregError(
            "step needs a finite AIC, which a quasi family or a perfect fit does not have. "
            "Start from a smaller model, or use drop1()."
        )
    for number in tracked(count(), "Steps"):
        terms = fit.design.plain_terms
        if trace:
            formula = wrapped(largest.formula.with_terms(terms).text)
            trace(
                f"{'Step' if number else 'Start'}:  AIC={format_number(round(_aic(fit, k), 2))}\n{formula}\n"
            )
        drops = (
            []
            if direction == "forward"
            else [i for i in droppable(terms) if frozenset(terms[i]) not in lower]
        )
        additions = [] if direction == "backward" else addable(terms, upper)
        coded = pool.design([*terms, *additions]).terms[len(terms) :] if additions else ()
        losses = [_loss(pool, fit, i) for i in drops]
        gains = pool.gains(fit, coded) if coded else []
        rises, df = np.array([(0.0, np.nan), *losses, *((-drop, -df) for drop, df in gains)]).T
        scores = criterion(fit, (fit.deviance + rises).clip(0), fit.rank - np.nan_to_num(df), k)
        order = [
            i for i in np.argsort(scores, kind="stable") if df[i] != 0 and np.isfinite(scores[i])
        ]
        if aliased := [i for i, (_, lost) in enumerate(losses, 1) if not lost]:
            order = aliased[-1:]  # R first drops the last term that costs nothing
        elif trace and len(df) > 1:
            moves = [
                "<none>",
                *(f"- {':'.join(terms[i])}" for i in drops),
                *(f"+ {':'.join(t)}" for t in additions),
            ]
            trace(f"{_table(fit, rises, df, scores, moves, order)!r}\n")
        if not (best := order[0] if order else 0):
            break
        if best <= len(drops):
            changed = [term for i, term in enumerate(terms) if i != drops[best - 1]]
        else:
            changed = sorted([*terms, additions[best - 1 - len(drops)]], key=len)
        following = pool.fit(pool.design(changed), near=fit)
        if _aic(following, k) >= _aic(fit, k) + LEAST_GAIN:
            break
        fit = following
    return on_same_rows(pool.data, fit.design.plain_terms)


def _bounds(fit: Fit, scope: Any) -> tuple[Specification, set[frozenset[str]]]:
    """The largest model, and the terms that must stay."""
    if isinstance(scope, Mapping) and scope.keys() - {"lower", "upper"}:
        raise LinregError("A scope that is a dict has the keys 'lower' and 'upper'.")
    low, high = (
        (scope.get("lower"), scope.get("upper")) if isinstance(scope, Mapping) else (None, scope)
    )
    formula, largest = fit.spec.formula, fit.spec
    lower = set() if low is None else set(map(frozenset, formula.updated(scope_text(low)).terms))
    if absent := lower - set(map(frozenset, formula.terms)):
        raise LinregError(
            f"The lower scope has {listed(map(':'.join, absent))}, which the model lacks."
        )
    if high is not None:
        upper = fit.spec.updated(scope_text(high), {}, Caller())
        terms: list[Term] = [*formula.terms, *upper.formula.terms]
        largest = replace(upper, formula=formula.with_terms(terms), contrasts=fit.spec.contrasts)
        largest = replace(largest, complete_in=(*fit.spec.complete_in, *formula.variables.values()))
    return largest, lower


def _loss(pool: Pool, fit: Fit, term: int) -> tuple[float, int]:
    if pool.is_linear:
        return cost_of_dropping(fit, frozenset([term]))
    smaller = pool.fit(fit.design.only(i for i in fit.all_terms if i != term), near=fit)
    return smaller.deviance - fit.deviance, fit.rank - smaller.rank


def _aic(fit: Fit, k: float) -> float:
    return float(criterion(fit, np.array(fit.deviance), np.array(fit.rank), k))


def _table(fit: Fit, rises: Any, df: Any, scores: Any, moves: list[str], order: list[Any]) -> Table:
    if isinstance(fit, GeneralizedFit):
        columns = {"Df": abs(df), "Deviance": fit.deviance + rises, "AIC": scores}
    else:
        columns = {
            "Df": abs(df),
            "Sum of Sq": abs(rises) + 0 * df,
            "RSS": fit.deviance + rises,
            "AIC": scores,
        }
    values = np.column_stack(list(columns.values()))[order]
    return Table.of(values, [moves[i] for i in order], list(columns), style="anova")
