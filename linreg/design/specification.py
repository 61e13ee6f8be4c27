"""Everything that the user asked for: the formula, the data and the options, checked and frozen."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from linreg.design.caller import NOBODY, Caller
from linreg.design.contrasts import Contrast, contrast_from
from linreg.design.misread import refuse_shifted_columns, refuse_swept_index
from linreg.design.scope import Scope, captured, is_vector, with_vector
from linreg.errors import LinregError, one_of, suggestion, warn
from linreg.formula.formula import Formula, parse_formula
from linreg.formula.parser import parse_expression, parse_sides
from linreg.formula.syntax import Name, Node, names_in
from linreg.sources import as_source
from linreg.sources.memory import Memory
from linreg.sources.source import Source

ROW_OPTIONS = ("subset", "weights", "offset")
OPTIONS = ("data", *ROW_OPTIONS, "contrasts", "na_action")


@dataclass(frozen=True, eq=False)
class Specification:
    formula: Formula
    source: Source
    scope: Scope = field(default_factory=Scope)
    options: dict[str, Node] = field(default_factory=dict)  # subset, weights and offset
    contrasts: dict[str, Contrast] = field(default_factory=dict)
    na_action: str = "omit"
    complete_in: tuple[Node, ...] = ()  # other variables whose missing rows are dropped too
    shown: dict[str, str] = field(default_factory=dict)  # the arguments, for the printed call

    @cached_property
    def variables(self) -> dict[str, Node]:
        """Every variable whose missing values cost a row, by label."""
        formula = self.formula
        nodes = [formula.response, *formula.variables.values(), *formula.offsets, *self.complete_in]
        by_option = {f"({o})": self.options[o] for o in ("weights", "offset") if o in self.options}
        return {node.text: node for node in nodes if node is not None} | by_option

    @cached_property
    def expressions(self) -> tuple[Node, ...]:
        return (*self.variables.values(), *self.options.values())

    @cached_property
    def columns(self) -> list[str]:
        return self.scope.columns_of(self.expressions)

    def with_formula(self, formula: Formula, complete_in: tuple[Node, ...] = ()) -> "Specification":
        """Another formula, whose names are already known."""
        used = {label: c for label, c in self.contrasts.items() if label in formula.predictors}
        return replace(self, formula=formula, contrasts=used, complete_in=complete_in)

    def without_source(self) -> "Specification":
        """All that a worker needs to read a chunk."""
        return self if isinstance(self.source, Memory) else replace(self, source=Memory({}))

    def knowing(self, *expressions: Node, caller: Caller) -> "Specification":
        source, scope = captured(expressions, self.source, self.scope, caller)
        return replace(self, source=source, scope=scope)

    def expression(self, argument: str, value: Any, caller: Caller) -> tuple["Specification", Node]:
        """An argument that is formula text, or one value for each row."""
        if isinstance(value, str):
            node = Name(value) if value in self.source.names else parse_expression(value)
            return self.knowing(node, caller=caller), node
        if not is_vector(value):
            raise LinregError(
                f"{argument} must be a column's name, an expression in text, an array or a Series; "
                f"got {value!r}."
            )
        key = f"({argument})"
        rows = _positions(value, self.source) if argument == "subset" else None
        source = with_vector(self.source, key, value) if rows is None else self.source
        return replace(self, source=source, scope=self.scope.with_constant(key, rows)), Name(key)

    def updated(
        self, change: str | None, changes: dict[str, Any], caller: Caller
    ) -> "Specification":
        """R's `update`. Names that the change does not mention keep the values they had."""
        spec = _with_data(self, changes["data"], caller) if "data" in changes else self
        if change is not None:
            spec = spec.with_formula(self.formula.updated(change), spec.complete_in)
            mentioned = set(names_in(*filter(None, parse_sides(change))))
            fresh = [node for node in spec.expressions if mentioned.intersection(names_in(node))]
            spec = spec.knowing(*fresh, caller=caller)
        spec = _with_options(spec, changes, caller)
        return spec.knowing(*spec.expressions, caller=NOBODY)


def specify(
    formula: str, data: Any, *, caller: Caller | None = None, response: bool = True, **options: Any
) -> Specification:
    caller = caller or Caller()
    source = _source_of(data)
    parsed = parse_formula(formula, None if data is None else source.names)
    if response and parsed.response is None:
        raise LinregError(f"The formula {parsed.written} needs a response to the left of the ~.")
    if parsed.swept:
        refuse_swept_index(
            [label.strip("`") for label in parsed.predictors if label.strip("`") in parsed.swept]
        )
    if parsed.repeats_response:
        warn(
            f"The response {parsed.response} also stands on the right side, and was dropped there."
        )
    shown = {} if data is None else {"data": caller.name_of(data, "data")}
    spec = Specification(parsed, source, shown=shown)
    return _with_options(spec.knowing(*spec.expressions, caller=caller), options, caller)


def _source_of(data: Any) -> Source:
    if isinstance(data, pd.DataFrame):
        refuse_shifted_columns(data)
    return as_source({} if data is None else data)


def _with_data(spec: Specification, data: Any, caller: Caller) -> Specification:
    shown = spec.shown | {"data": caller.name_of(data, "data")}
    scope = spec.scope.with_constant("(subset)", None)
    return replace(spec, source=_source_of(data), scope=scope, shown=shown, complete_in=())


def _with_options(spec: Specification, given: dict[str, Any], caller: Caller) -> Specification:
    options, shown = dict(spec.options), dict(spec.shown)
    for argument in ROW_OPTIONS:
        if (value := given.get(argument)) is not None:
            spec, node = spec.expression(argument, value, caller)
            options[argument] = node
            shown[argument] = (
                node.text if isinstance(value, str) else caller.name_of(value, argument)
            )
        elif argument in given:
            options.pop(argument, None)
            shown.pop(argument, None)
    na_action = given.get("na_action", spec.na_action)
    na_action = one_of("na_action", str(na_action).removeprefix("na."), ("omit", "exclude", "fail"))
    contrasts = (
        _contrasts(given["contrasts"], spec.formula) if "contrasts" in given else spec.contrasts
    )
    return replace(spec, options=options, shown=shown, na_action=na_action, contrasts=contrasts)


def _contrasts(given: Any, formula: Formula) -> dict[str, Contrast]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise LinregError(f"contrasts must be a dict, such as {{'g': 'sum'}}; got {given!r}.")
    contrasts = {}
    for name, contrast in given.items():
        label = Name(str(name)).text
        if label not in formula.predictors and "(" in label:
            label = parse_expression(name).text
        if label not in formula.predictors:
            raise LinregError(
                f"contrasts names {name!r}, which is not a variable of the formula."
                + suggestion(str(name), formula.predictors)
            )
        contrasts[label] = contrast_from(contrast)
    return contrasts


def _positions(subset: Any, source: Source) -> tuple[int, ...] | None:
    """The rows that an Index names or that whole numbers count; None for a mask."""
    if isinstance(subset, pd.Index) and subset.dtype != bool and isinstance(source, Memory):
        rows = source.index.get_indexer_for(subset)
        if (rows < 0).any():
            raise LinregError("subset has labels that are not in the index of the data.")
        return tuple(rows.tolist())
    array = np.asarray(subset)
    return tuple(array.tolist()) if array.dtype.kind in "iuf" and array.ndim == 1 else None
