"""The models that are one term away from a fit, ranked as R's `step` ranks them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linreg.fitting.fit import Fit
from linreg.fitting.generalized.fit import GeneralizedFit
from linreg.formula.formula import Formula, Term
from linreg.inference.anova.single_terms import criterion
from linreg.report.table import Table
from linreg.selection.subsets.criteria import rounding_rss

TIE_DECIMALS = 8  # of AIC; among equals the first is taken, whatever the rounding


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


def aic_after(fit: Fit, moves: Sequence[Move], k: float) -> list[float]:
    deviances = fit.deviance + np.array([move.deviance_change for move in moves])
    ranks = fit.rank + np.array([move.rank_change for move in moves])
    least = 0.0 if isinstance(fit, GeneralizedFit) else rounding_rss(fit.triangle)
    return criterion(fit, deviances.clip(least), ranks, k).tolist()


def ranked(fit: Fit, moves: Sequence[Move], k: float) -> dict[Move, float]:
    """The AIC of staying put and of each move that changes the fit, from the lowest up.

    Where the variance is estimated, a move may not use up the last degree of freedom.
    """
    room = fit.df_residual - fit.estimates_dispersion
    moves = [STAY, *(move for move in moves if move.rank_change and move.rank_change <= room)]
    scored = zip(moves, aic_after(fit, moves, k), strict=True)
    return dict(sorted(scored, key=lambda pair: round(pair[1], TIE_DECIMALS)))


def table_of_moves(fit: Fit, scores: dict[Move, float]) -> Table:
    changes = np.array([move.deviance_change for move in scores])
    blank = np.array([0.0 if move.sign else np.nan for move in scores])
    columns = {"Df": np.abs([move.rank_change for move in scores]) + blank}
    if isinstance(fit, GeneralizedFit):
        columns["Deviance"] = fit.deviance + changes
    else:
        columns |= {"Sum of Sq": np.abs(changes) + blank, "RSS": fit.deviance + changes}
    columns["AIC"] = np.array(list(scores.values()))
    return Table.of(columns, [move.label for move in scores], style="anova")
