"""What every kind of fit has in a file: its formula, its arguments and its columns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from linreg.design.frame import Tally
from linreg.design.model_data import ModelData
from linreg.design.specification import NA_ACTIONS, ROW_OPTIONS, Specification
from linreg.errors import LinregError
from linreg.expressions.scope import OF_A_FIT, Scope, usage_in
from linreg.formula.dialect import Dialect
from linreg.formula.formula import parse_formula
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Node, walk
from linreg.sources.source import Absent
from linreg.storage.container import Document, pairs, parsing, record, records, require
from linreg.storage.design import read_derived, read_design, write_derived, write_design
from linreg.storage.disclosure import needed_learning, withheld_lists
from linreg.storage.learned import read_learned, write_learned
from linreg.storage.values import choice, count, number, read_value, text, texts, write_value

_CODING = re.compile(r"(stats::)?contr\.\w+|Sum|Helmert|Poly|Diff")


def all_expressions(spec: Specification) -> tuple[Node, ...]:
    """Also the unused variables, of which a pickle keeps only where they are missing."""
    return (*spec.as_given().expressions, *spec.also_read)


def write_model(data: ModelData) -> Document:
    spec, tally, options = data.spec, data.tally, data.spec.as_given().options
    scope = spec.scope.only(all_expressions(spec))
    withheld = withheld_lists(data)
    constants = {name: value for name, value in scope.constants.items() if name not in withheld}
    unmasked = {gap: parse_expression(label) for label, gap in spec.gaps.items()}
    return {
        "formula": spec.formula.text,
        "written": spec.formula.written,
        "call": list(spec.shown.items()),
        **{name: options[name].text if name in options else None for name in ROW_OPTIONS},
        "na_action": spec.na_action,
        "complete_in": [unmasked.get(node, node).text for node in spec.complete_in],
        "contrasts_chosen": list(spec.contrasts),
        "constants": [[name, write_value(value)] for name, value in constants.items()],
        "withheld": [name for name in withheld if name in _fitted_names(spec)],
        "functions": list(scope.functions),
        "derived": write_derived(scope.derived),
        "learned": write_learned(needed_learning(data, all_expressions(spec))),
        "columns": write_design(data.design),
        "counts": {
            "selected": tally.selected,
            "complete": tally.complete,
            "observations": tally.weighted,
            "missing": list(tally.missing.items()),
            "sum_of_weights": tally.total_weight,
            "sum_of_log_weights": tally.log_weights,
            "sum_of_abs_response": tally.total_response,
        },
    }


def _fitted_names(spec: Specification) -> Mapping[str, Node]:
    """Those that the response and the weights read, without which no row can be given back."""
    roots = filter(None, (spec.formula.response, spec.options.get("weights")))
    return spec.scope.looked_up_in(tuple(roots))


def without_lists(fields: Document, data: ModelData) -> Document:
    """Version 0.2.0 wrote lists that may identify rows, which are not written again."""
    lists = withheld_lists(data)
    constants = [pair for pair in fields["constants"] if pair[0] not in lists]
    needed = [name for name in lists if name in _fitted_names(data.spec)]
    return fields | {"constants": constants, "withheld": [*fields.get("withheld", ()), *needed]}


@parsing(LinregError)  # a formula or a contrast that is refused
def read_model(fields: Document, functions: Mapping[str, Any], dialect: Dialect) -> ModelData:
    """With a source that has no rows. Of the `functions`, it takes those that the file lists."""
    formula = parse_formula(text(fields["formula"]), dialect=dialect)
    formula = replace(formula, written=text(fields["written"]))
    design, own = read_design(record(fields["columns"]), formula), texts(fields["functions"])
    scope = Scope(
        {text(name): read_value(value) for name, value in pairs(fields["constants"])},
        {name: functions.get(name) or partial(_not_given, name) for name in own},
        read_derived(records(fields["derived"])),
        dialect,
    )
    chosen = texts(fields["contrasts_chosen"])
    factors = {k: f for each in (*design.parts.values(), design) for k, f in each.factors.items()}
    require(factors.keys() >= {*chosen}, "it has contrasts for what is not a factor")
    # Version 0.2.0 ignored the "b" of contr.treatment("b"), so a refit takes the recorded coding.
    chosen += tuple(k for k in design.factors if _gives_coding_an_argument(formula.predictors[k]))
    spec = Specification(
        formula,
        Absent([]),
        scope,
        options={
            name: parse_expression(text(fields[name]))
            for name in ROW_OPTIONS
            if fields[name] is not None
        },
        contrasts={k: factors[k].contrast for k in chosen},
        na_action=choice(fields["na_action"], NA_ACTIONS),
        complete_in=tuple(map(parse_expression, texts(fields["complete_in"]))),
        shown={text(name): text(shown) for name, shown in pairs(fields["call"])},
    )
    for name in usage_in(scope.expanded(spec.expressions)).functions:
        is_known = name in own or name in OF_A_FIT or scope.function(name)
        require(is_known, f"a formula cannot call {name:.60}()")
    spec = replace(spec, source=Absent([name for name in spec.columns if name[:1] != "("]))
    learned, tally = read_learned(records(fields["learned"])), _tally(record(fields["counts"]))
    return ModelData(spec, design, learned, tally, None)


def _gives_coding_an_argument(variable: Node) -> bool:
    calls = (node for node in walk(variable) if isinstance(node, Call) and node.children)
    return any(_CODING.fullmatch(call.function) for call in calls)


def _not_given(name: str, /, *arguments: Any, **named: Any) -> NoReturn:
    """Stands for a user's function that `load` was not given, in case it is called after all."""
    raise LinregError(f"Pass load(path, functions={{{name!r}: {name}}}).")


def _tally(fields: Document) -> Tally:
    selected = count(fields["selected"])
    complete = count(fields["complete"], selected)
    require(count(fields["observations"], complete), "it has no observations")
    return Tally(
        selected=selected,
        complete=complete,
        weighted=fields["observations"],
        log_weights=number(fields["sum_of_log_weights"]),
        total_weight=number(fields["sum_of_weights"]),
        total_response=number(fields["sum_of_abs_response"]),
        missing={text(label): count(n, selected) for label, n in pairs(fields["missing"])},
        undefined={},
    )
