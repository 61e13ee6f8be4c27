"""The random terms of a formula, such as `(x | g)`, in lme4's notation.

    (x | a/b)     (x | b:a) + (x | a)
    (x || g)      (1 | g) + (0 + x | g)

So each `RandomTerm` has one grouping, and one unrestricted covariance matrix for its columns.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.design import Design
from linreg.design.groups import GroupingFactor
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification, specify
from linreg.errors import LinregError
from linreg.formula.algebra import Term, right_side_of
from linreg.formula.dialect import Dialect, FormulaPart
from linreg.formula.formula import Formula, formula_text
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Chain, Node, chained, walk
from linreg.labels import level_label

# The effects outside the largest grouping, and those that it is nested in, fill a dense matrix.
# The search holds about a dozen of that size, which at the limit is 10 GB.
MAX_CROSSED_EFFECTS = 10_000


def _parts_of_bar(bar: Chain) -> Iterator[FormulaPart]:
    if len(bar.children) != 2:
        raise LinregError(f"({bar}) has more than one bar. Write a term for each grouping.")
    columns, groups = bar.children
    side, groupings = right_side_of(columns), list(_groupings(groups))
    if not (side.intercept or side.terms):
        raise LinregError(f"({bar}) has no effects. For a random intercept, write (1 | {groups}).")
    if not groupings:
        raise LinregError(f"({bar}) names no groups. Put the column of their labels after the bar.")
    sides = [columns]
    if bar.operators[0] == "||":
        texts = ["1"] * side.intercept + [f"0 + {':'.join(term)}" for term in side.terms]
        sides = list(map(parse_expression, texts))
    return (FormulaPart("random", side, grouping) for side in sides for grouping in groupings)


def _groupings(groups: Node) -> Iterator[Node]:
    """As lme4 names and orders them: a/b gives b:a, and then a."""
    side = right_side_of(groups)
    is_nest = any(isinstance(node, Chain) and "/" in node.operators for node in walk(groups))
    step = -1 if is_nest else 1
    for term in side.terms[::step]:
        yield chained([side.predictors[label] for label in term[::step]], ":")


MIXED = Dialect(specials={"|": _parts_of_bar, "||": _parts_of_bar})


def specify_mixed(formula: str, data: Any, **options: Any) -> Specification:
    """lme4 also takes `y ~ 1 | g`, with no parentheses."""
    formula = re.sub(r"~\s*(1\s*\|[^|~]*)$", r"~ (\1)", formula_text(formula))
    return specify(formula, data, dialect=MIXED, **options)


@dataclass(frozen=True)
class RandomTerm:
    """It holds no data, so work that refers to it can be sent to Dask's workers."""

    part: FormulaPart
    names: tuple[str, ...]  # of its columns
    n_groups: int

    @property
    def grouping(self) -> str:
        """The key of its groups in `design.groups`."""
        return next(iter(self.part.groupings))

    @property
    def variables(self) -> Term:
        return self.part.groupings[self.grouping]

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def n_parameters(self) -> int:
        return self.width * (self.width + 1) // 2

    @property
    def text(self) -> str:
        return f"({self.part.columns} | {self.grouping})"

    def columns(self, matrix: ModelMatrix) -> Floats:
        """With a row for each of its columns."""
        return matrix.part(self.part).whole().T

    def codes(self, matrix: ModelMatrix) -> Integers:
        """Each row's group; in new rows, -1 for one that the fit did not have."""
        return matrix.frame.codes(self.grouping)


def random_terms(data: ModelData) -> tuple[RandomTerm, ...]:
    """In lme4's order, which puts those with the most groups first."""
    design = data.design
    terms = [
        RandomTerm(part, tuple(design.part(part).names), len(design.groups[label]))
        for part in design.parts
        for label in part.groupings
    ]
    counts = [term.n_groups for term in terms]
    if counts != sorted(counts, reverse=True):
        terms = sorted(terms, key=lambda term: term.n_groups)[::-1]
    return tuple(terms)


def replacing(formula: Formula, term: RandomTerm, new: str) -> str:
    """The change for `update` that puts `new` in place of a term, which may be part of a bar."""
    for bar in walk(formula.right_side):
        if isinstance(bar, Chain) and bar.operators[0] in MIXED.specials:
            parts = list(_parts_of_bar(bar))
            if term.part in parts:
                kept = [f"({own.columns} | {own.groups})" for own in parts if own != term.part]
                return " + ".join([f"~ . - ({bar})", *kept, new])
    return f"~ . + {new}"


def require_random_terms(spec: Specification, function: str) -> None:
    if not spec.formula.parts:
        plain = function.removesuffix("er")
        raise LinregError(
            f"{spec.formula.text} has no random term. Add one, such as (1 | g), or use {plain}()."
        )


def checked_terms(data: ModelData, has_residual_variance: bool) -> tuple[RandomTerm, ...]:
    """The random terms, unless the rows cannot tell their variances apart."""
    terms, n_rows = random_terms(data), data.tally.weighted
    for term in terms:
        _refuse_blank(data.design.groups[term.grouping])
        if term.n_groups < 2:
            raise LinregError(
                f"{term.grouping} has only one group in the rows used, so it has no variance. "
                f"Drop {term.text}."
            )
        if has_residual_variance and term.n_groups >= n_rows:
            raise LinregError(
                f"{term.grouping} has {term.n_groups:,} groups for {n_rows:,} rows, so its "
                f"variance cannot be told from the residual's. Drop {term.text}."
            )
        if (count := term.n_groups * term.width) >= n_rows + (not has_residual_variance):
            raise LinregError(
                f"{term.text} has {count:,} random effects for {n_rows:,} rows, so its variances "
                f"cannot be estimated. Use fewer slopes, as in (1 | {term.grouping})."
            )
    return terms


def require_few_crossed(count: int, groupings: str, limit: int = MAX_CROSSED_EFFECTS) -> None:
    if count > limit:
        raise LinregError(
            f"Beside the largest grouping, there are {count:,} crossed random effects "
            f"({groupings}), and the limit is {limit:,}. Drop a slope or a "
            "grouping, or fit a sample of the groups."
        )


def _refuse_blank(groups: GroupingFactor) -> None:
    """Rows with a blank label have nothing in common, but would be taken for one group."""
    for label, levels in zip(groups.variables, groups.margins, strict=True):
        if isinstance(levels[0], str) and not all(str(level).strip() for level in levels):
            raise LinregError(
                f"{label} is blank in some rows, which would count as one group. Fill in their "
                "labels, or make them missing (None) to leave those rows out."
            )


def group_labels(design: Design, grouping: str) -> list[str]:
    """R's names for the groups, such as "a:A"."""
    groups = design.groups[grouping]
    by_variable = zip(groups.margins, groups.cells, strict=True)
    labels = [np.array(list(map(level_label, own)), object)[codes] for own, codes in by_variable]
    return list(map(":".join, zip(*labels, strict=True)))
