"""The columns of a model: their names, order and coding. A Design holds no data.

For `y ~ x * g`, where `g` has the levels a, b and c, the columns of [1, X, y] are

    1   x   gb gc   x:gb x:gc   y

so the three terms have the `places` 1:2, 2:4 and 4:6, and `assign` is -1, 0, 1, 1, 2, 2.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from itertools import accumulate, pairwise, product
from math import inf, prod
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.groups import GroupingFactor, GroupingSeen
from linreg.design.specification import Specification
from linreg.design.variables import Factor, FactorSeen, Numeric, Variable, VariablesSeen
from linreg.errors import LinregError
from linreg.expressions.contrasts import Contrast
from linreg.formula.algebra import RightSide, Term
from linreg.formula.dialect import FormulaPart
from linreg.formula.formula import Formula
from linreg.formula.parser import MAX_TERMS
from linreg.formula.syntax import NULL
from linreg.labels import told_apart
from linreg.solve.least_squares import STORAGE_NOISE

MAX_COLUMNS = 10_000  # since a fit holds a square matrix as wide as the model
MAX_WIDE_COLUMNS, MAX_WIDE_ROWS = MAX_TERMS, 5_000  # for a kind that can work on the rows instead

CodedTerm = tuple[tuple[str, bool], ...]  # each variable, and whether it keeps all its levels


@dataclass(frozen=True, eq=False)
class Design:
    """Blocks and triangles hold [1, X, y]. The 1 is always there, but may not be in the model."""

    variables: dict[str, Variable]
    terms: tuple[CodedTerm, ...]
    intercept: bool
    response: Variable | None
    # What a kind's own terms add; see formula/dialect.py.
    parts: dict[FormulaPart, "Design"] = field(default_factory=dict)
    groups: dict[str, GroupingFactor] = field(default_factory=dict)
    spanned: tuple[Term, ...] = ()  # terms such as strata(g), which count as margins but no columns

    @cached_property
    def labels(self) -> list[str]:
        return [":".join(term) for term in self.plain_terms]

    @cached_property
    def plain_terms(self) -> list[Term]:
        return [tuple(label for label, _ in term) for term in self.terms]

    @cached_property
    def places(self) -> list[slice]:
        """Where each term stands in [1, X, y]."""
        widths = (prod(len(self.suffixes(*part)) for part in term) for term in self.terms)
        return [slice(*ends) for ends in pairwise(accumulate(widths, initial=1))]

    @cached_property
    def layout(self) -> list[tuple[CodedTerm, slice, str | None]]:
        """Each term and its place, with its label if it is a numeric variable as it stands."""
        return [
            (term, place, None if len(term) > 1 or term[0][0] in self.factors else term[0][0])
            for term, place in zip(self.terms, self.places, strict=True)
        ]

    @cached_property
    def width(self) -> int:
        """Of [1, X, y]."""
        return self.places[-1].stop + 1 if self.terms else 2

    @property
    def first(self) -> int:
        """Where the first coefficient stands in [1, X, y]."""
        return 0 if self.intercept else 1

    @cached_property
    def assign(self) -> Integers:
        """The term of each coefficient; -1 for the intercept."""
        widths = [place.stop - place.start for place in self.places]
        return np.repeat(np.arange(-1, len(widths)), [int(self.intercept), *widths])

    @property
    def names(self) -> pd.Index:
        return self._names.view()  # the user may give it a name

    @cached_property
    def _names(self) -> pd.Index:
        """R's names, but level 1 of `g` is `g[1]` if there is also a column `g1`."""

        def spelled(form: str) -> list[str]:
            def names(label: str, full: bool) -> list[str]:
                return [form.format(label, s) if s else label for s in self.suffixes(label, full)]

            parts = [[names(*part) for part in term] for term in self.terms]
            return ["(Intercept)"] * self.intercept + _crossed(parts)

        return pd.Index(told_apart(spelled("{}{}"), lambda: spelled("{}[{}]")), dtype=str)

    @property
    def bracketed_names(self) -> list[str]:
        """The names in the book's Python edition, such as `ShelveLoc[Good]`."""

        def names(label: str, full: bool) -> list[str]:
            suffixes, tight = self.suffixes(label, full), label.replace(" = ", "=")
            if isinstance(factor := self.variables[label], Factor):
                if factor.contrast.scheme == "sum" and not full:  # R numbers these columns
                    suffixes = factor.names(full=True)[:-1]
                return [f"{tight}[{suffix}]" for suffix in suffixes]
            return [tight] if suffixes == ("",) else [f"{tight}[{j}]" for j in range(len(suffixes))]

        parts = [[names(*part) for part in term] for term in self.terms]
        return told_apart(["intercept"] * self.intercept + _crossed(parts))

    @cached_property
    def precision(self) -> Floats:
        """The relative rounding in each column of [1, X, y]."""
        numeric = (v for v in self.variables.values() if isinstance(v, Numeric))
        coarse = {v.label: v.rounding for v in numeric if v.rounding}
        return np.maximum(self.greatest_in_columns(coarse), STORAGE_NOISE)

    def greatest_in_columns(self, figures: Mapping[str, Sequence[float]]) -> Floats:
        """Given figures for the columns of some variables, the greatest in each of [1, X, y]."""
        greatest = np.zeros(self.width)
        for term, place in zip(self.terms, self.places, strict=True) if figures else ():
            if any(label in figures for label, _ in term):
                own = (figures.get(part[0], [0.0] * len(self.suffixes(*part))) for part in term)
                greatest[place] = reduce(np.maximum.outer, map(np.array, own)).ravel("F")
        return greatest

    def with_intercept(self, coefficients: Floats) -> Floats:
        """The coefficients as those of [1, X]."""
        return coefficients if self.intercept else np.insert(coefficients, 0, 0.0, axis=0)

    def suffixes(self, label: str, full: bool) -> tuple[str, ...]:
        variable = self.variables[label]
        return variable.names(full) if isinstance(variable, Factor) else variable.suffixes

    def columns_of(self, terms: Iterable[int]) -> Integers:
        """The positions, among the coefficients, of some terms. -1 is the intercept."""
        wanted = np.zeros(len(self.terms) + 1, dtype=bool)
        for term in terms:
            wanted[term] = True
        return wanted[self.assign].nonzero()[0]

    def places_of(self, terms: Iterable[CodedTerm]) -> list[int]:
        """Where the columns of some terms stand in [1, X, y]."""
        places = dict(zip(self.terms, self.places, strict=True))
        return [j for term in terms for j in range(places[term].start, places[term].stop)]

    def only(self, terms: Iterable[int]) -> "Design":
        """Some of the terms, coded as they are here. -1 is the intercept."""
        terms = list(terms)
        kept = tuple(self.terms[i] for i in terms if i >= 0)
        return replace(self, terms=kept, intercept=self.intercept and -1 in terms)

    def with_terms(self, terms: Iterable[Term]) -> "Design":
        """Other terms of the same variables, coded afresh."""
        coded = coded_terms([*self.spanned, *terms], self.factors, self.intercept)
        return replace(self, terms=coded[len(self.spanned) :])

    def part(self, part: FormulaPart) -> "Design":
        """A frame codes a factor once, so a part follows this design if a fold changed levels."""
        own = self.parts[part]
        shared = {k: self.factors[k] for k in own.factors.keys() & self.factors.keys()}
        changed = {k: f for k, f in shared.items() if f.levels != own.factors[k].levels}
        return replace(own, variables=own.variables | changed) if changed else own

    def sum_coded(self) -> "Design":
        """The same model, with contrasts that sum to zero."""
        recoded = {label: factor.sum_coded() for label, factor in self.factors.items()}
        return replace(self, variables=self.variables | recoded)

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return {label: v for label, v in self.variables.items() if isinstance(v, Factor)}


def design_of(
    spec: Specification,
    variables_seen: VariablesSeen,
    groups_seen: Mapping[str, GroupingSeen] | None = None,
    rows_held: float = inf,
) -> Design:
    for label in spec.contrasts:
        if isinstance(variables_seen[label], Numeric):
            raise LinregError(f"contrasts names {label}, which is numeric. Write factor({label}).")
    design = _design(spec.formula, tuple(variables_seen.values()), tuple(spec.contrasts.items()))
    is_wide = spec.formula.dialect.takes_wide_data and rows_held <= MAX_WIDE_ROWS
    for side in (design, *design.parts.values()):
        _check_width(side, MAX_WIDE_COLUMNS if is_wide else MAX_COLUMNS)
    if not groups_seen:
        return design
    return replace(design, groups={label: seen.groups() for label, seen in groups_seen.items()})


@lru_cache(maxsize=64)
def _design(
    formula: Formula,
    variables_seen: tuple[Numeric | FactorSeen, ...],
    contrasts: tuple[tuple[str, Contrast], ...],
) -> Design:
    found = {seen.label: _variable(seen, dict(contrasts)) for seen in variables_seen}
    response = found[formula.response.text] if formula.response else None
    parts = {part: _columns(part.model, found) for part in formula.parts if part.columns != NULL}
    return _columns(formula, found, response, parts=parts, spanned=formula.spanned)


def _columns(
    side: RightSide, found: dict[str, Variable], response: Variable | None = None, **own: Any
) -> Design:
    variables = {label: found[label] for label in side.predictors}
    design = Design(variables, (), side.intercept, response, **own).with_terms(side.terms)
    for factor in design.factors.values():
        if len(factor.levels) < 2:
            raise LinregError(
                f"{factor.label} has only one level, {factor.levels[0]!r}, in the rows used. "
                "A factor needs two or more: drop it from the formula."
            )
    return design


def _check_width(design: Design, most: int) -> None:
    if (n_columns := design.width - 1 - design.first) <= most:
        return
    widths = [place.stop - place.start for place in design.places]
    widest = widths.index(max(widths))
    has_factor = any(label in design.factors for label in design.plain_terms[widest])
    if has_factor and n_columns - widths[widest] <= most:
        way_out = (
            f"{design.labels[widest]} alone has {widths[widest]:,}: drop it, give it fewer levels, "
            "or absorb a factor with feols(), as in y ~ x | g."
        )
    else:
        way_out = (
            f"Pass fewer. With up to {MAX_WIDE_ROWS:,} rows in memory, glmnet(), lasso(), ridge(), "
            f"pcr() and plsr() take {MAX_WIDE_COLUMNS:,}."
        )
    raise LinregError(f"The model has {n_columns:,} columns, and the limit is {most:,}. {way_out}")


def _variable(seen: Numeric | FactorSeen, contrasts: dict[str, Contrast]) -> Variable:
    if isinstance(seen, Numeric):
        return seen
    levels = seen.levels.occurring
    if len(levels) > MAX_COLUMNS:
        raise LinregError(
            f"{seen.label} has {len(levels):,} levels, and a model can have at most "
            f"{MAX_COLUMNS:,} columns. If it identifies rows, drop it from the formula. "
            f"To control for it, absorb it with feols(), as in y ~ x | {seen.label}."
        )
    return seen.factor(contrasts.get(seen.label))


def _crossed(parts: list[list[list[str]]]) -> list[str]:
    """For each term, every combination of its variables' names, the first varying fastest."""
    return [":".join(names[::-1]) for term in parts for names in product(*term[::-1])]


def coded_terms(
    terms: Sequence[Term], factors: Collection[str], intercept: bool
) -> tuple[CodedTerm, ...]:
    """R's rule for which factors get contrasts, and which get a column for every level.

    It is that of Chambers and Hastie (1992, section 2.4.1).

    In `a + b + a:b`, the term `a:b` need not span `a`, which an earlier term does, so `b` gets
    contrasts in it; and likewise `a`. In `a + a:b` nothing earlier spans `b`, so there `a` keeps
    all its levels. So a factor gets contrasts if the rest of its term lies inside an earlier term.
    The intercept stands for the empty term. With no intercept, the first factor makes up for it.
    """
    terms_with: dict[str, set[int]] = defaultdict(set)
    coded, constant_is_spanned = [], intercept
    for number, term in enumerate(terms):
        full = dict.fromkeys(term, False)
        for label in filter(factors.__contains__, term):
            rest = [terms_with[other] for other in term if other != label]
            full[label] = not constant_is_spanned or (bool(rest) and not set.intersection(*rest))
            constant_is_spanned = True
        for label in term:
            terms_with[label].add(number)
        coded.append(tuple(full.items()))
    return tuple(coded)
