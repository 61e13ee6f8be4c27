"""Everything that the user asked for: the formula, the data and the options, checked and frozen.

In `lm("y ~ I(x / k)", df, weights=w)`, the frame becomes the source, the caller's `k` goes into the
scope, and the array `w` becomes one more column of the source, named `(weights)`. So every option
is an expression over the columns, like the variables of the formula.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from linreg.design.frame import ResponseReader
from linreg.design.reading.subset import positions_given
from linreg.errors import LinregError, one_of, warn
from linreg.expressions.caller import NOBODY, Caller
from linreg.expressions.capture import captured, with_vector
from linreg.expressions.contrasts import Contrast, contrasts_by_label
from linreg.expressions.evaluate import Learned
from linreg.expressions.scope import Scope, is_vector, usage_in
from linreg.expressions.values import constants
from linreg.formula.dialect import PLAIN, Dialect
from linreg.formula.formula import Formula, formula_text, parse_formula
from linreg.formula.parser import parse_expression, parse_sides
from linreg.formula.syntax import Name, Node
from linreg.sources import as_source
from linreg.sources.converting import from_vector
from linreg.sources.memory import Memory
from linreg.sources.misread.headers import refuse_shifted_columns, refuse_swept_index
from linreg.sources.source import Absent, Source, readable

ROW_OPTIONS = ("subset", "weights", "offset")
OPTIONS = ("data", *ROW_OPTIONS, "contrasts", "na_action")
_BY_OPTION = ("(weights)", "(offset)")
NA_ACTIONS = ("omit", "exclude", "fail")
SELECTED = Name("(selected)")  # the subset of a fit from a pickle


@dataclass(frozen=True, eq=False)
class LeftOut:
    """What stands for the rows outside the subset, which a pickle does not hold."""

    subset: Node  # as the user gave it
    learned: Learned = field(default_factory=dict)  # from all the rows

    def refusal(self, purpose: str) -> LinregError:
        return LinregError(
            f"{purpose} needs the rows outside subset=, and this fit came from a pickle, which "
            "leaves them out. Pass data= to update first, as in fit.update(data=df)."
        )

    def require_known(self, learned: Learned) -> None:
        """A transform learns from all the rows, and the selected ones would teach it otherwise."""
        for (label, step), item in learned.items():
            is_known = (label, step) in self.learned or isinstance(parse_expression(label), Name)
            if not getattr(item, "row_wise", is_known):
                raise self.refusal(label)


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
    # Of a variable that only costs rows, a pickle keeps just a column that marks those rows.
    gaps: dict[str, Node] = field(default_factory=dict)
    also_read: tuple[Node, ...] = ()  # such as the clusters, whose columns a pickle must keep
    left_out: LeftOut | None = None  # only while the subset is SELECTED
    response_reader: ResponseReader = field(default_factory=ResponseReader)  # the family's
    called: str = ""  # "aov" or "manova", which print and summarize a linear fit in their own way

    @property
    def has_offset(self) -> bool:
        return bool(self.formula.offsets) or "offset" in self.options

    @cached_property
    def variables(self) -> dict[str, Node]:
        """Every variable whose missing values cost a row, by label."""
        by_label = self.formula.all_variables.copy()
        for node in self.complete_in:
            by_label[node.text] = node
        if self.gaps:
            by_label |= {k: self.gaps[k] for k in self.unmodelled(by_label) if k in self.gaps}
        for option in filter(self.options.__contains__, ("weights", "offset")):
            by_label[f"({option})"] = self.options[option]
        return by_label

    def unmodelled(self, labels: Iterable[str]) -> list[str]:
        """Those that count only for the rows that they lack, as `name` does in `y ~ . - name`."""
        offsets = (node.text for node in self.formula.offsets)
        used = {*self.modelled, *self.formula.grouping_variables, *offsets}
        return [label for label in labels if label not in used and label not in _BY_OPTION]

    @property
    def modelled(self) -> list[str]:
        return self.formula.modelled

    @property
    def expressions(self) -> tuple[Node, ...]:
        return (*self.variables.values(), *self.options.values())

    @cached_property
    def columns(self) -> list[str]:
        return self.scope.columns_of(self.expressions)

    def call(self, function: str, *own_arguments: str) -> str:
        """As it is printed, such as `pcr(y ~ x, data = d)`."""
        shown = (f"{name} = {text}" for name, text in self.shown.items())
        return f"{function}({', '.join([self.formula.written, *shown, *own_arguments])})"

    def with_formula(self, formula: Formula, complete_in: tuple[Node, ...] = ()) -> "Specification":
        """Another formula, whose names are already known."""
        used = {label: c for label, c in self.contrasts.items() if label in formula.all_predictors}
        return replace(self, formula=formula, contrasts=used, complete_in=complete_in)

    def without_source(self) -> "Specification":
        """All that a worker needs to read a chunk."""
        return self if isinstance(self.source, Memory) else replace(self, source=Memory({}))

    def as_given(self) -> "Specification":
        """With the user's own expressions, where a pickle has put columns in their place."""
        subset = {} if self.left_out is None else {"subset": self.left_out.subset}
        return replace(self, options=self.options | subset, gaps={}, left_out=None)

    def with_lists(self, names: Iterable[str], caller: Caller) -> "Specification":
        """With those of the named lists that the caller has."""
        scope = self.scope
        for name in names:
            if isinstance(values := caller.get(name), Collection) and not isinstance(values, str):
                scope = scope.with_constant(name, constants(from_vector(list(values), name)))
        return replace(self, scope=scope)

    def knowing(self, *expressions: Node, caller: Caller) -> "Specification":
        """With what the expressions need from the caller."""
        if self.gaps:
            expressions = tuple(node for node in expressions if node not in self.gaps.values())
        source, scope = captured(expressions, self.source, self.scope, caller, may_be_fitted=True)
        return replace(self, source=source, scope=scope)

    def expression(self, argument: str, value: Any, caller: Caller) -> tuple["Specification", Node]:
        """An argument that is formula text, or one value for each row."""
        if isinstance(value, str):
            node = Name(value) if value in readable(self.source) else parse_expression(value)
            return self.knowing(node, caller=caller), node
        if not is_vector(value):
            raise LinregError(
                f"{argument} must be a column's name, an expression in text, an array or a Series; "
                f"got {value!r}."
            )
        key = f"({argument})"
        rows = positions_given(value, self.source) if argument == "subset" else None
        source = with_vector(self.source, key, value) if rows is None else self.source
        return replace(self, source=source, scope=self.scope.with_constant(key, rows)), Name(key)

    def updated(
        self, change: str | None, changes: dict[str, Any], caller: Caller
    ) -> "Specification":
        """R's `update`. Names that the change does not mention keep the values they had."""
        spec = _with_data(self, changes["data"], caller) if "data" in changes else self
        if spec.left_out is not None and "subset" in changes:
            raise spec.left_out.refusal("Another subset")
        if change is not None:
            spec = spec.with_formula(self.formula.updated(change), spec.complete_in)
            mentioned = usage_in(tuple(filter(None, parse_sides(change))))
            variables = (name.owner or name.name for name in mentioned.names.values())
            fresh = caller.only([*variables, *mentioned.functions])
            spec = spec.knowing(*spec.expressions, caller=fresh)
        for argument in filter(changes.__contains__, ROW_OPTIONS):
            spec = _with_option(spec, argument, changes[argument], caller)
        if "na_action" in changes:
            spec = replace(spec, na_action=_na_action(changes["na_action"]))
        if "contrasts" in changes:
            spec = replace(spec, contrasts=contrasts_by_label(changes["contrasts"], spec.formula))
        return spec.knowing(*spec.expressions, caller=NOBODY)


def specify(
    formula: str,
    data: Any,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    na_action: str = "omit",
    *,
    dialect: Dialect = PLAIN,
    caller: Caller | None = None,
    response: bool = True,
) -> Specification:
    """The arguments that all fitting functions share, in the order of `lm`."""
    caller = caller or Caller()
    formula, source = formula_text(formula), _source_of(data)
    parsed = parse_formula(formula, None if data is None else source.names, dialect)
    _check_formula(parsed, needs_response=response)
    shown = {} if data is None else {"data": caller.name_of(data, "data")}
    variables = tuple(parsed.all_variables.values())
    source, scope = captured(variables, source, Scope(dialect=dialect), caller)
    spec = Specification(
        parsed,
        source,
        scope,
        contrasts=contrasts_by_label(contrasts, parsed),
        na_action=_na_action(na_action),
        shown=shown,
    )
    for argument, value in zip(ROW_OPTIONS, (subset, weights, offset), strict=True):
        if value is not None:
            spec = _with_option(spec, argument, value, caller)
    return spec


def _check_formula(formula: Formula, needs_response: bool) -> None:
    if needs_response and formula.response is None:
        raise LinregError(f"The formula {formula.written} needs a response to the left of the ~.")
    refuse_swept_index(formula.swept_predictors)
    if formula.repeats_response:
        warn(f"The response {formula.response} is also on the right side, and was dropped there.")


def _source_of(data: Any) -> Source:
    source = as_source({} if data is None else data)
    table = data
    if callable(data):
        from linreg.sources.stream import Stream

        table = source.first_table() if isinstance(source, Stream) else data
    if isinstance(table, pd.DataFrame):
        refuse_shifted_columns(table)
    return source


def _with_data(spec: Specification, data: Any, caller: Caller) -> Specification:
    shown = spec.shown | {"data": caller.name_of(data, "data")}
    source = _source_of(data)
    if spec.left_out is not None or isinstance(spec.source, Absent):
        spec = _with_lists(spec.as_given(), source, caller)
    elif isinstance(spec.source, Memory) and (restored := spec.source.restored(source)):
        return replace(spec, source=restored, shown=shown)  # a pickle gets its own rows back
    if calls := usage_in(spec.expressions).fit_calls:
        from linreg.expressions.other_fits import carried_over

        source = carried_over(calls, spec.source, spec.columns, source)
    scope = spec.scope.with_constant("(subset)", None)
    return replace(
        spec, source=source, scope=scope, shown=shown, complete_in=(), gaps={}, also_read=()
    )


def _with_lists(spec: Specification, source: Source, caller: Caller) -> Specification:
    """A file or a pickle leaves out a list such as `cases` in `id %in% cases`."""
    usage = usage_in(spec.expressions)
    lacking = usage.names.keys() - usage.as_data - spec.scope.constants.keys()
    return spec.with_lists(lacking - readable(source), caller)


def _with_option(spec: Specification, argument: str, value: Any, caller: Caller) -> Specification:
    """With the subset, the weights or the offset. None takes it away."""
    options, shown = dict(spec.options), dict(spec.shown)
    if value is None:
        options.pop(argument, None)
        shown.pop(argument, None)
    else:
        spec, node = spec.expression(argument, value, caller)
        options[argument] = node
        shown[argument] = node.text if isinstance(value, str) else caller.name_of(value, argument)
    return replace(spec, options=options, shown=shown)


def _na_action(given: Any) -> str:
    return one_of("na_action", str(given).removeprefix("na."), NA_ACTIONS)
