"""Which terms of a model matrix are held in sparse form, by level, and how they are coded.

With many levels, the columns of `g`, `g:x` or `a:b` are nearly all zeros. Such a term is the
indicators of its factors' cells, times its numeric part (none, or `x`), times its contrasts; see
`solve/levels.py`. Terms of the same factors share their cells. So do the terms that those cells
span anyway, as the cells of `a:b` span `a`, and the slopes of `g:x` span `x`.
"""

from dataclasses import dataclass, field
from functools import lru_cache, reduce
from math import prod

import numpy as np
import scipy.sparse

from linreg.arrays import Integers
from linreg.design.design import Design
from linreg.formula.formula import Term

MIN_COLUMNS = 23  # from a term's factors; fewer are quicker to write


@dataclass(frozen=True, eq=False)
class CellTerms:
    """The terms that share the cells of some factors."""

    factors: Term
    shape: tuple[int, ...]  # the number of levels of each
    parts: dict[Term, int] = field(default_factory=lambda: {(): 1})  # with their numbers of columns
    terms: list[int] = field(default_factory=list)

    @property
    def width(self) -> int:
        return prod(self.shape) * sum(self.parts.values())


@dataclass(frozen=True, eq=False)
class SparseLayout:
    cells: list[CellTerms]
    coding: scipy.sparse.csr_array  # from the columns by level to those of the model matrix
    written: Design  # the other terms
    places: Integers  # of the written columns in [1, X]


@lru_cache(maxsize=8)
def sparse_layout(design: Design) -> SparseLayout | None:
    """None if every term is best written out."""
    if not (found := _cells_of(design)):
        return None
    held = {i for cells in found for i in cells.terms}
    others = [i for i in range(len(design.terms)) if i not in held]
    coding = scipy.sparse.csr_array(
        scipy.sparse.vstack([_coding(design, cells) for cells in found])
    )
    places = np.r_[(0, *(design.places[i] for i in others))]
    return SparseLayout(found, coding, design.only([-1, *others]), places)


def _cells_of(design: Design) -> list[CellTerms]:
    factors = [tuple(filter(design.factors.__contains__, term)) for term in design.plain_terms]
    shapes = [tuple(len(design.factors[label].levels) for label in own) for own in factors]
    found: list[CellTerms] = []
    for i in sorted(range(len(factors)), key=lambda i: -prod(shapes[i])):
        own, part, place = set(factors[i]), _part(design, i), design.places[i]
        n_parts = prod(len(design.suffixes(label, False)) for label in part)
        homes = [
            cells
            for cells in found
            if own == set(cells.factors) or (own < set(cells.factors) and part in cells.parts)
        ]
        is_wide = place.stop - place.start >= MIN_COLUMNS * n_parts
        # The user's own contrasts may have far fewer columns than there are cells.
        if not homes and is_wide and prod(shapes[i]) <= 4 * design.width:
            found += (homes := [CellTerms(factors[i], shapes[i])])
        if homes:
            homes[0].parts[part] = n_parts
            homes[0].terms.append(i)
    return sorted(found, key=lambda cells: -cells.width)


def _part(design: Design, term: int) -> Term:
    return tuple(label for label in design.plain_terms[term] if label not in design.factors)


def _coding(design: Design, cells: CellTerms) -> scipy.sparse.coo_array:
    """A row for each part's column in each cell. In a term, the first variable varies fastest."""
    count, entries = prod(cells.shape), []
    starts = dict(zip(cells.parts, count * np.cumsum([0, *cells.parts.values()]), strict=False))
    for i in cells.terms:
        pieces = {
            label: design.factors[label].sparse_coding(full)
            if label in design.factors
            else scipy.sparse.eye_array(len(design.suffixes(label, full)))
            for label, full in design.terms[i][::-1]
        }
        part = _part(design, i)[::-1]
        shape = (*(pieces[label].shape[0] for label in part), *cells.shape)
        at = dict(zip((*part, *cells.factors), np.indices(shape), strict=True))
        sizes = [piece.shape[0] for piece in pieces.values()]
        rows = np.ravel_multi_index([at[label] for label in pieces], sizes).ravel()
        own = scipy.sparse.csr_array(reduce(scipy.sparse.kron, pieces.values()))[rows].tocoo()
        entries.append((own.data, own.row + starts[part[::-1]], own.col + design.places[i].start))
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    used = values != 0
    return scipy.sparse.coo_array(
        (values[used], (rows[used], columns[used])), (cells.width, design.width - 1)
    )
