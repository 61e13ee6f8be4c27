"""Make an ordinary model out of some columns of a larger one.

A term whose columns are all there, and would be coded the same again, stays a term. Any other
column becomes a variable of its own, under the column's name, which predicts from the same data.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.coding import CodedTerm
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.design.variables import Factor
from linreg.formula.formula import Term
from linreg.formula.syntax import Call, Chain, Constant, Name, Node
from linreg.selection.pool import on_same_rows
from linreg.sources.columns import Column


def model_of_columns(data: ModelData, columns: Integers) -> Specification:
    design, scope = data.design, data.spec.scope
    chosen = np.isin(np.arange(design.width), design.first + columns)
    whole = [i for i, place in enumerate(design.places) if chosen[place].all()]
    while True:  # taking a term out may change the coding of another
        recoded = design.with_terms(design.plain_terms[i] for i in whole).terms
        same = [i for i, term in zip(whole, recoded, strict=True) if term == design.terms[i]]
        if same == whole:
            break
        whole = same
    terms: list[Term] = []
    derived = dict(scope.derived)
    for i, (term, place) in enumerate(zip(design.terms, design.places, strict=True)):
        if i in whole:
            terms.append(design.plain_terms[i])
            continue
        for j in np.flatnonzero(chosen[place]):
            name = design.names[place.start + j - design.first]
            while name in data.spec.source.names:
                name += "."
            derived[name] = _expression(data, term, j)
            terms.append((Name(name).text,))
    return on_same_rows(data, terms, replace(data.spec, scope=replace(scope, derived=derived)))


def _expression(data: ModelData, term: CodedTerm, column: int) -> Node:
    choices = [range(len(data.design.suffixes(*part))) for part in term]
    picks = list(product(*choices[::-1]))[column][::-1]  # the first variable varies fastest
    pieces: list[Node] = []
    for (label, full), pick in zip(term, picks, strict=True):
        node, variable = data.spec.variables[label], data.design.variables[label]
        if isinstance(variable, Factor):
            recode = Constant(None, "...")
            recode.value = partial(_coded_column, variable, variable.coding(full)[:, pick].copy())  # type: ignore[assignment]
            node = Call("(by level)", [node, recode])
        elif len(variable.suffixes) > 1:
            node = Call("[", [node, Constant(pick + 1.0)])
        pieces.append(node)
    return Chain([*pieces, Constant(1.0)], "*" * len(pieces))


def _coded_column(factor: Factor, by_level: Floats, column: Column) -> Floats:
    return np.append(by_level, np.nan)[factor.array(column)]
