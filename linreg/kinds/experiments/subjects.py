"""What varies between the subjects of `Error()`, and what within them.

A subject is whatever an outermost term of `Error()` names: a patient, a block or an item. The data
alone cannot show that its labels are reused, so the layout is printed for the user to check.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg.arrays import Array, Integers, crossed
from linreg.design.matrix import ModelMatrix
from linreg.errors import listed
from linreg.formula.algebra import Term
from linreg.kinds.experiments.projections import ErrorTerm


@dataclass(frozen=True, eq=False)
class Subjects:
    name: str
    groups: ErrorTerm
    between: list[str]  # the model's variables that have one value for each subject
    within: list[str]  # the others
    conditions: dict[str, Integers]  # the codes of those within that are not measured covariates

    @property
    def layout(self) -> str:
        count = f"{self.groups.n_groups:,}"
        text = (
            f"Between the {count} levels of {self.name}: {listed(self.between) or 'nothing'}. "
            f"Within each: {listed(self.within) or 'nothing'}."
        )
        if self.within and not self.between:
            text += f"\nIf {self.name} is numbered afresh in each group, give each its own label."
        return text

    def by(self, variables: Iterable[str]) -> ErrorTerm:
        """Each subject's rows, divided by those of the variables that are conditions."""
        codes = [self.conditions[label] for label in variables if label in self.conditions]
        return ErrorTerm(crossed([self.groups.codes, *codes], len(self.groups.codes))[0])


def subjects_of(matrix: ModelMatrix, errors: Mapping[Term, ErrorTerm]) -> list[Subjects]:
    """For each term of `Error()` that names groups and contains no other."""
    return [
        _described(term, groups, matrix)
        for term, groups in errors.items()
        if groups.slopes is None and not any(set(other) < set(term) for other in errors)
    ]


def pseudoreplication(
    units: list[Subjects], terms: list[Term], errors: Mapping[Term, ErrorTerm]
) -> tuple[str, ...]:
    """A warning if trials would be taken for independent evidence (Barr et al., 2013).

    Where a subject has several rows in a cell, a term within subjects must be tested against how
    its effect varies among them. Against the spread of the trials, its F is far too large.
    """
    for unit in units:
        if unit.by(unit.conditions).n_groups == len(unit.groups.codes):
            continue
        if exposed := [":".join(term) for term in terms if _lacks_error(term, unit, errors)]:
            advice = " + ".join(map(_full_error, units))
            return (
                f"A level of {unit.name} has several rows in one cell, and Error() has no stratum "
                f"for {listed(exposed)} within it. Such tests take those rows as independent, so "
                f"their p-values are too small if the effect varies by {unit.name}. "
                f"Write Error({advice}).",
            )
    return ()


def _described(term: Term, groups: ErrorTerm, matrix: ModelMatrix) -> Subjects:
    design, one_of_each = matrix.design, groups.members
    between, within, conditions = [], [], {}
    for label in dict.fromkeys(label for each in design.plain_terms for label in each):
        if label in term:
            continue
        values = matrix.frame.values[label]
        if np.array_equal(values[one_of_each][groups.codes], values):
            between.append(label)
            continue
        within.append(label)
        if label in design.factors or _is_condition(values, groups):
            conditions[label] = _codes(values)
    return Subjects(":".join(term), groups, between, within, conditions)


def _is_condition(numbers: Array, groups: ErrorTerm) -> bool:
    """A number is a condition, as a dose is, if most subjects have each value, and repeatedly."""
    n_rows = len(numbers)
    rows_each = n_rows // groups.n_groups
    if _codes(numbers[: 2 * rows_each]).max() >= rows_each:  # a covariate soon has too many values
        return False
    codes = _codes(numbers)
    n_values, n_cells = int(codes.max()) + 1, len(crossed([groups.codes, codes], n_rows)[1])
    return 4 * n_cells > 3 * groups.n_groups * n_values and 2 * n_cells <= n_rows


def _codes(values: Array) -> Integers:
    columns = np.reshape(values, (len(values), -1)).T
    return crossed((pd.factorize(column)[0] for column in columns), len(values))[0]


def _lacks_error(term: Term, unit: Subjects, errors: Mapping[Term, ErrorTerm]) -> bool:
    varying = {label for label in term if label in unit.within}
    if not varying or not varying <= unit.conditions.keys():
        return False
    cells = unit.by(varying)
    return not any(
        error.fits_means_of(cells)
        or (varying <= set(labels) and ErrorTerm(error.codes).fits_means_of(unit.groups))
        for labels, error in errors.items()
    )


def _full_error(unit: Subjects) -> str:
    crossing = " * ".join(unit.conditions)
    if len(unit.conditions) > 1:
        crossing = f"({crossing})"
    return f"{unit.name} / {crossing}" if crossing else unit.name
