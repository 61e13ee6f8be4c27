"""Make an ordinary model out of some columns of a larger one.

A term whose columns are all there, and would be coded the same again, stays a term. Any other
column becomes a variable of its own, under the column's name, which predicts from the same data.
"""

from dataclasses import replace

import numpy as np

from linreg.arrays import Integers, Mask
from linreg.design.derived import Recoding, product_of
from linreg.design.design import CodedTerm, Design
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.design.variables import Factor
from linreg.formula.formula import Term
from linreg.formula.syntax import Call, Constant, Name, Node
from linreg.selection.pool import on_same_rows


def model_of_columns(data: ModelData, columns: Integers) -> Specification:
    """`columns` are positions among the coefficients."""
    design, scope = data.design, data.spec.scope
    chosen = np.isin(np.arange(design.width), design.first + columns)
    whole = _whole_terms(design, chosen)
    terms: list[Term] = []
    derived = dict(scope.derived)
    for i, (term, place) in enumerate(zip(design.terms, design.places, strict=True)):
        if i in whole:
            terms.append(design.plain_terms[i])
            continue
        for j in np.flatnonzero(chosen[place]).tolist():
            name = design.names[place.start + j - design.first]
            while name in data.spec.source.names or name in derived:
                name += "."
            derived[name] = _expression(data, term, j)
            terms.append((Name(name).text,))
    spec = on_same_rows(data, data.spec.formula.with_terms(terms))
    return replace(spec, scope=replace(scope, derived=derived))


def _whole_terms(design: Design, chosen: Mask) -> list[int]:
    whole = [i for i, place in enumerate(design.places) if chosen[place].all()]
    while True:  # taking a term out may change the coding of another
        recoded = design.with_terms(design.plain_terms[i] for i in whole).terms
        same = [i for i, term in zip(whole, recoded, strict=True) if term == design.terms[i]]
        if same == whole:
            return whole
        whole = same


def _expression(data: ModelData, term: CodedTerm, column: int) -> Node:
    """One of a term's columns, as the product of a column from each of its variables."""
    widths = [len(data.design.suffixes(*part)) for part in term]
    picks = np.unravel_index(column, widths, order="F")  # the first variable varies fastest
    pieces: list[Node] = []
    for (label, full), pick in zip(term, picks, strict=True):
        node, variable = data.spec.variables[label], data.design.variables[label]
        if isinstance(variable, Factor):
            node = Recoding(variable, variable.coding(full)[:, pick]).of(node)
        elif len(variable.suffixes) > 1:
            node = Call("[", [node, Constant(float(pick + 1))])
        pieces.append(node)
    return product_of(pieces)
