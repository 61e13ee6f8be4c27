"""R's `step`: add or drop the term that lowers AIC (Akaike 1974) most, until none does.

From `y ~ a + b` with the scope `~ . + c`, the moves are "- a", "- b", "+ c" and staying put. Each
is scored by the AIC that it leads to, and the best is taken, until that is to stay put.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, one_of, warn
from linreg.expressions.caller import Caller
from linreg.fitting.likelihood import LikelihoodFit
from linreg.formula.formula import Formula, Term
from linreg.formula.syntax import wrapped
from linreg.inference.anova.single_terms import addable, criterion, droppable, scope_text, widened
from linreg.progress import progress
from linreg.report.numbers import format_number
from linreg.report.table import Table
from linreg.selection.pool import Pool, on_same_rows, pool_of

MIN_GAIN = 1e-7
TIE_DECIMALS = 8  # of AIC; among equals the first is taken, whatever the rounding

Trace = Callable[[str], None] | None


class Move(NamedTuple):
    sign: str  # "-" drops the term, "+" adds it, and "" stays put
    term: Term
    deviance_change: float
    rank_change: int

    @property
    def label(self) -> str:
        return f"{self.sign} {':'.join(self.term)}" if self.sign else "<none>"

    def applied_to(self, formula: Formula) -> Formula:
        """As R's `update` writes it: in a new term, the variables already there come first."""
        if self.sign == "-":
            return formula.with_terms(term for term in formula.terms if term != self.term)
        variables = dict.fromkeys([*formula.variables, *self.term])
        added = tuple(label for label in variables if label in self.term)
        return formula.with_terms(sorted([*formula.terms, added], key=len))


STAY = Move("", (), 0.0, 0)


def stepwise(
    start: LikelihoodFit, scope: Any, direction: str | None, k: Any, trace: Trace
) -> Specification:
    usual = "backward" if scope is None else "both"
    direction = one_of("direction", direction or usual, ("both", "backward", "forward"))
    if direction == "forward" and scope is None:
        warn("With no scope, a forward search has nothing to add. Give scope='~ . + x + z'.")
    largest, lower, upper = _bounds(start.spec, scope)
    walk = _Walk(
        pool=pool_of(largest, start),
        lower=set(map(frozenset, largest.formula.terms if direction == "forward" else lower)),
        upper=() if direction == "backward" else upper,
        k=k,
        trace=trace,
    )
    return on_same_rows(walk.pool.data, walk.end_from(start.spec.formula))


@dataclass(frozen=True, eq=False)
class _Walk:
    pool: Pool[LikelihoodFit]
    lower: set[frozenset[str]]  # the terms that may not be dropped
    upper: Sequence[Term]  # those that may be added
    k: float
    trace: Trace

    def end_from(self, formula: Formula) -> Formula:
        # A trace shows the last digits of a glm, which are R's only from R's starting values.
        fit = self.pool.fit(formula.terms, near=None if self.trace else self.pool.like)
        if (fit.estimates_dispersion and not fit.df_residual) or not isfinite(self._aic(fit)):
            raise LinregError(
                "step needs a finite AIC, which a quasi family or an exact fit does not have. "
                "For a quasi family, use drop1(test='F'); for an exact fit, a smaller model."
            )
        self._announce("Start", fit, formula)
        with progress("Steps") as advance:
            while (move := self._best_move(fit, formula.terms)) is not STAY:
                aic, formula = self._aic(fit), move.applied_to(formula)
                fit = self.pool.fit(formula.terms, near=fit)
                self._announce("\nStep", fit, formula)
                # A move's score can be off, as when a glm's dispersion changes. R then stops there.
                if self._aic(fit) >= aic + MIN_GAIN:
                    break
                advance(1)
        return formula

    def _best_move(self, fit: LikelihoodFit, terms: Sequence[Term]) -> Move:
        free = [i for i in droppable(terms) if frozenset(terms[i]) not in self.lower]
        score = None if self.trace else partial(_score, fit, self.k)  # a trace shows every move
        losses = zip(free, self.pool.dropping(fit, free, score), strict=True)
        moves = [Move("-", terms[i], *change) for i, change in losses]
        if aliased := [move for move in moves if not move.rank_change]:
            return aliased[-1]  # R first drops the last term that costs nothing
        if absent := addable(terms, self.upper):
            changes = zip(absent, self.pool.adding(fit, absent, score), strict=True)
            moves += [Move("+", term, *change) for term, change in changes]
        scores = _ranked(fit, moves, self.k)
        if self.trace and moves:
            self.trace(repr(_table_of_moves(fit, scores)))
        return next(iter(scores))

    def _aic(self, fit: LikelihoodFit) -> float:
        return _aic_after(fit, [STAY], self.k)[0]

    def _announce(self, stage: str, fit: LikelihoodFit, formula: Formula) -> None:
        if self.trace:
            aic = format_number(round(self._aic(fit), 2))
            self.trace(f"{stage}:  AIC={aic}\n{wrapped(formula.text)}\n")


def _aic_after(fit: LikelihoodFit, moves: Sequence[Move], k: float) -> list[float]:
    deviances = fit.deviance + np.array([move.deviance_change for move in moves])
    ranks = fit.rank + np.array([move.rank_change for move in moves])
    return criterion(fit, deviances.clip(fit.deviance_floor), ranks, k).tolist()


def _score(fit: LikelihoodFit, k: float, deviances: Floats, ranks: Integers) -> Floats:
    """Infinite for a move that `_ranked` leaves out for want of degrees of freedom."""
    aic = criterion(fit, deviances.clip(fit.deviance_floor), ranks.astype(float), k)
    return np.where(ranks <= fit.nobs - fit.estimates_dispersion, aic, np.inf)


def _ranked(fit: LikelihoodFit, moves: Sequence[Move], k: float) -> dict[Move, float]:
    """The AIC of staying put and of each move that changes the fit, from the lowest up.

    Where the variance is estimated, a move may not use up the last degree of freedom.
    """
    spare_df = fit.df_residual - fit.estimates_dispersion
    moves = [STAY, *(move for move in moves if move.rank_change and move.rank_change <= spare_df)]
    scored = zip(moves, _aic_after(fit, moves, k), strict=True)
    return dict(sorted(scored, key=lambda pair: round(pair[1], TIE_DECIMALS)))


def _table_of_moves(fit: LikelihoodFit, scores: dict[Move, float]) -> Table:
    changes = np.array([move.deviance_change for move in scores])
    blank = np.array([0.0 if move.sign else np.nan for move in scores])
    columns = {"Df": np.abs([move.rank_change for move in scores]) + blank}
    columns |= fit.conventions.deviance_columns(fit.deviance + changes, np.abs(changes) + blank)
    columns["AIC"] = np.array(list(scores.values()))
    return Table.of(columns, [move.label for move in scores], style="anova")


def _bounds(
    spec: Specification, scope: Any
) -> tuple[Specification, Sequence[Term], Sequence[Term]]:
    """A model with every term, the terms that must stay, and those that may come in."""
    formula = spec.formula
    if scope is None:
        return spec, (), formula.terms
    ends = scope if isinstance(scope, Mapping) else {"upper": scope}
    if strangers := ends.keys() - {"lower", "upper"}:
        raise LinregError(f"A scope has the keys 'lower' and 'upper'; got {listed(strangers)}.")
    low, high = ends.get("lower"), ends.get("upper")
    lower = () if low is None else formula.updated(scope_text(low)).terms
    if absent := [term for term in lower if set(term) not in map(set, formula.terms)]:
        raise LinregError(
            f"The lower scope has {listed(map(':'.join, absent))}, which the model lacks. "
            "Start from a model that has every term of the lower scope."
        )
    if high is None:
        return spec, lower, ()
    upper = widened(spec, high, Caller())
    largest = replace(
        upper,
        formula=formula.with_terms([*formula.terms, *upper.formula.terms]),
        contrasts=spec.contrasts,
        complete_in=(*spec.complete_in, *formula.variables.values()),
    )
    return largest, lower, upper.formula.terms
