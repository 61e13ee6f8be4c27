"""The columns of the model matrix in a file, and the single columns that a subset search chose."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from linreg.design.derived import Recoding, product_of
from linreg.design.design import MAX_COLUMNS, Design
from linreg.design.groups import GroupingFactor
from linreg.design.variables import Factor, Numeric, Variable
from linreg.expressions.contrasts import Contrast
from linreg.formula.algebra import RightSide, Term
from linreg.formula.formula import Formula
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import NULL, Call, Node, names_in
from linreg.storage.container import Document, items, record, records, require
from linreg.storage.values import (
    array,
    flag,
    number,
    read_contrast,
    read_values,
    text,
    texts,
    write_contrast,
    write_value,
)


def write_design(design: Design) -> Document:
    own = {
        "parts": list(map(write_design, design.parts.values())),
        "groups": list(map(_write_grouping, design.groups.values())),
    }
    return {name: entries for name, entries in own.items() if entries} | {
        "response": design.response and _write_variable(design.response),
        "variables": list(map(_write_variable, design.variables.values())),
        "intercept": design.intercept,
        "terms": [
            [{"variable": label, "all_levels": full} for label, full in term]
            for term in design.terms
        ],
        "names": design.names.tolist(),
    }


def read_design(fields: Document, formula: Formula) -> Design:
    parts = list(dict.fromkeys(part for part in formula.parts if part.columns != NULL))
    columns, levels = records(fields.get("parts", [])), records(fields.get("groups", []))
    is_same = (len(columns), len(levels)) == (len(parts), len(formula.groupings))
    require(is_same, "its parts are not those of its formula")
    groups = list(map(_read_grouping, formula.groupings.values(), levels))
    intercept = formula.intercept or any(part.holds_constant for part in formula.parts)
    return replace(
        _read_columns(fields, replace(formula, intercept=intercept), formula.response),
        parts={p: _read_columns(each, p.model) for p, each in zip(parts, columns, strict=True)},
        groups=dict(zip(formula.groupings, groups, strict=True)),
        spanned=formula.spanned,
    )


def _read_columns(fields: Document, side: RightSide, left_side: Node | None = None) -> Design:
    variables = {v.label: v for v in map(_read_variable, records(fields["variables"]))}
    terms = tuple(
        tuple((text(part["variable"]), flag(part["all_levels"])) for part in records(term))
        for term in items(fields["terms"])
    )
    response = None if fields["response"] is None else _read_variable(record(fields["response"]))
    design = Design(variables, terms, flag(fields["intercept"]), response)
    found = sorted(design.plain_terms), design.intercept, variables.keys()
    is_same = found == (sorted(side.terms), side.intercept, side.predictors.keys())
    is_same = is_same and str(response and response.label) == str(left_side)
    require(is_same, "its terms are not those of its formula")
    left = len(texts(fields["names"])) - design.intercept
    for term in terms:  # one by one, so that a false count costs little to find
        width = prod(len(design.suffixes(*part)) for part in term)
        require(0 < width <= left, "its terms have more columns than it has names")
        left -= width
    require(not left, "its terms have fewer columns than it has names")
    return design


def _write_grouping(grouping: GroupingFactor) -> Document:
    cells = grouping.cells.astype(float) if len(grouping.variables) > 1 else None
    return {"levels": write_value(grouping.margins), "cells": cells}


def _read_grouping(variables: Term, fields: Document) -> GroupingFactor:
    margins = tuple(map(read_values, items(fields["levels"])))
    require(len(margins) == len(variables), "a grouping has other variables")
    if len(variables) == 1:
        return GroupingFactor(variables, margins, np.arange(len(margins[0]))[None])
    cells = array(fields, "cells", len(variables), range(1, 2**31))
    sizes = np.array([[len(levels)] for levels in margins])
    require(((cells >= 0) & (cells < sizes)).all(), "a grouping has impossible groups")
    return GroupingFactor(variables, margins, cells.astype(np.intp))


def _write_variable(variable: Variable) -> Document:
    if isinstance(variable, Factor):
        levels, contrast = write_value(variable.levels), write_contrast(variable.contrast)
        return {"label": variable.label, "levels": levels, "contrast": contrast}
    return {
        "label": variable.label,
        "suffixes": variable.suffixes,
        "rounding": min(variable.rounding, default=0.0),
        "times": variable.times,
    } | ({"roundings": variable.rounding} if len(set(variable.rounding)) > 1 else {})


def _read_variable(fields: Document) -> Variable:
    label = text(fields["label"])
    if "levels" in fields:
        return Factor(label, _read_levels(fields), read_contrast(fields["contrast"]))
    suffixes = texts(fields["suffixes"])
    each = items(fields.get("roundings", [fields["rounding"]] * len(suffixes)))
    require(len(each) == len(suffixes), "a variable's roundings and columns differ in number")
    rounding = tuple(map(number, each))
    return Numeric(label, suffixes, rounding if any(rounding) else (), text(fields["times"]))


def _read_levels(fields: Document) -> tuple[Any, ...]:
    levels = read_values(fields["levels"])
    require(0 < len(set(levels)) == len(levels) <= MAX_COLUMNS, "a factor has impossible levels")
    return levels


def write_derived(derived: dict[str, Node]) -> list[Document]:
    def piece(node: Node) -> Document:
        if not (isinstance(node, Call) and isinstance(coding := node.children[-1], Recoding)):
            return {"expression": node.text}
        levels = write_value(coding.factor.levels)
        return {"expression": node.children[0].text, "levels": levels, "values": coding.by_level}

    return [
        {"name": name, "product": list(map(piece, product.children[:-1]))}
        for name, product in derived.items()
    ]


def read_derived(entries: list[Document]) -> dict[str, Node]:
    def piece(fields: Document) -> Node:
        node = parse_expression(text(fields["expression"]))
        if "levels" not in fields:
            return node
        factor = Factor(node.text, _read_levels(fields), Contrast("treatment"))
        return Recoding(factor, array(fields, "values", len(factor.levels))).of(node)

    pieces = {text(e["name"]): list(map(piece, records(e["product"]))) for e in entries}
    require(all(pieces.values()), "a column is derived from nothing")
    derived = {name: product_of(each) for name, each in pieces.items()}
    later = set(derived)
    for name, node in derived.items():
        require(later.isdisjoint(names_in(node)), "a column is derived from itself")
        later.remove(name)
    return derived
