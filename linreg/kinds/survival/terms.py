"""`Surv()`, `strata()` and `cluster()` in a formula, and the response that they make."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.design.frame import Frame, ResponseReader
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.expressions.learning import Learn, Levels
from linreg.expressions.values import Value, coded, is_categorical, positions_in, vector
from linreg.formula.dialect import Dialect, FormulaPart
from linreg.formula.formula import Formula
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Name, Node, chained
from linreg.labels import level_label
from linreg.sources.columns import Coded, Matrix

TIME, STATUS, START, STRATUM = range(4)  # the columns of a frame's response
NO_START = -1.0  # before any time, so that an event at 0 has its risk set
MAX_STATES = 20  # a column with more values is no status, but probably a time

# Alphabetical order would make "survived" the event, so a status in words must be one of these.
NO_EVENT = {"0", "false", "no", "n", "alive", "living", "survived", "censored", "censor"}
EVENT = {"1", "2", "true", "yes", "y", "dead", "died", "death", "deceased", "event"}


def surv(
    learn: Learn, time: Value, time2: Value = None, event: Value = None, type: str = "right"
) -> Matrix:
    """`Surv(time)`, `Surv(time, status)` or `Surv(start, stop, status)`."""
    if type not in ("right", "counting"):
        raise LinregError(f"times can be censored only on the right; got type = {type!r}.")
    if event is None:
        time2, event = None, time2
    stop = vector(time if time2 is None else time2)
    status = np.ones(len(stop)) if event is None else _status(learn, coded(event))
    if time2 is None:
        return Matrix.numbered(np.column_stack([stop, status]))
    start = vector(time)  # as in R, an interval of no length is missing
    return Matrix.numbered(np.column_stack([np.where(stop == start, np.nan, stop), status, start]))


def _status(learn: Learn, column: Coded) -> Floats:
    known = learn(lambda: Levels.of(column), _censored_and_event)
    places = positions_in(known, [level_label(level) for level in column.levels])
    status = column.spread(places.astype(float), np.nan)
    if (status < 0).any():
        found = level_label(column.levels[column.codes[(status < 0).argmax()]])
        raise LinregError(f"the status has the value {found}, which the fitted rows did not have.")
    return status


def _censored_and_event(levels: Levels) -> tuple[str, str]:
    """A value that does not occur is empty."""
    values = [level_label(level) for level in levels.in_use]
    if values == ["1", "2"]:
        return "1", "2"
    censored = [value for value in values if value.casefold() in NO_EVENT]
    events = [value for value in values if value not in censored]
    if len(censored) < 2 and len(events) < 2 and (censored or set(map(str.lower, events)) <= EVENT):
        return "".join(censored), "".join(events)
    last = levels.in_use[-1]
    if len(values) > MAX_STATES:
        raise LinregError(
            f"the status has {len(values):,} values, where it must have two. It comes last, as in "
            "Surv(time, status) and Surv(start, stop, status)."
        )
    example = f'"{last}"' if isinstance(last, str) else level_label(last)
    raise LinregError(
        f"the status has the values {listed(values)}. It must have two, of which one is plainly "
        f"the event: 0 and 1, 1 and 2, or FALSE and TRUE. Say which, as in status == {example}."
    )


def strata(call: Call, *columns: Value) -> Coded:
    """As a factor, for an interaction such as `strata(g):x`. R names numbers as in "sex=1"."""
    factors, is_short = list(map(coded, columns)), all(map(is_categorical, columns))
    orders = [Levels.of(factor).in_order for factor in factors]
    pairs = zip(factors, orders, strict=True)
    places = np.column_stack([f.spread(positions_in(order, f.levels), -1) for f, order in pairs])
    complete, codes = (places >= 0).all(axis=1), np.full(len(places), -1)
    cells, codes[complete] = np.unique(places[complete], axis=0, return_inverse=True)
    prefixes = ["" if is_short else f"{variable}=" for variable in call.children]
    return Coded(codes, tuple(_cell_names(prefixes, orders, cells)), "factor", declared=True)


def _cell_names(prefixes: list[str], margins: Iterable[Any], cells: Integers) -> list[str]:
    pairs = zip(prefixes, margins, strict=True)
    named = [[prefix + level_label(level) for level in levels] for prefix, levels in pairs]
    return [", ".join(named[j][k] for j, k in enumerate(cell)) for cell in cells]


def crossing(role: str, variables: Iterable[Node]) -> FormulaPart:
    """One grouping, by every combination of the variables."""
    plain = [v if isinstance(v, Name | Call) else parse_expression(f"I({v})") for v in variables]
    return FormulaPart(role, groups=chained(plain, ":"))


def _arguments(call: Call) -> Iterable[Node]:
    if not call.children or any(call.keywords):
        raise LinregError(f"{call} takes only variables, as in {call.function}(centre).")
    return call.children


class SurvivalDialect(Dialect):
    def parts(self, specials: Iterable[Any], tail: tuple[Node, ...]) -> tuple[FormulaPart, ...]:
        """`strata(a) + strata(b)` is `strata(a, b)`."""
        variables: dict[str, list[Node]] = {}
        for call in specials:
            variables.setdefault(call.function.rpartition("::")[2], []).extend(_arguments(call))
        return tuple(crossing(role, nodes) for role, nodes in variables.items())


SURVIVAL = SurvivalDialect(
    specials=dict.fromkeys(("strata", "cluster"), list),
    functions={"Surv": surv, "strata": strata},
)


def grouping(formula: Formula, role: str) -> str | None:
    """The label of the formula's strata, or of its clusters."""
    return next((label for p in formula.parts if p.role == role for label in p.groupings), None)


def stratifying(spec: Specification) -> tuple[str, ...]:
    """The columns whose own effects the baseline hazards absorb."""
    parts = (part for part in spec.formula.parts if part.role == "strata")
    nodes = [node for part in parts for node in part.variables.values()]
    # A column that is also a term, as in age + strata(age > 60), has an effect within the strata.
    terms = [n for n in spec.formula.predictors.values() if "strata(" not in n.text]
    within = spec.scope.columns_of(tuple(terms))
    return tuple(name for name in spec.scope.columns_of(tuple(nodes)) if name not in within)


def group_names(data: ModelData, label: str | None) -> list[str]:
    """As R writes them, such as "sex=1, arm=B"."""
    if label is None:
        return [""]
    groups = data.design.groups[label]
    return _cell_names([f"{name}=" for name in groups.variables], groups.margins, groups.cells.T)


@dataclass(frozen=True)
class TimesReader(ResponseReader):
    """The stratum is part of the response, since it decides whose times are compared."""

    strata: str | None = None

    def read(self, frame: Frame, label: str) -> Frame:
        given, y = frame.y, np.zeros((len(frame), 4), order="F")
        y[:, START] = NO_START
        y[:, : given.shape[1]] = given
        if self.strata is not None:
            y[:, STRATUM] = frame.codes(self.strata)
        if given.shape[1] == 2:
            _refuse(y[:, TIME] < 0, f"{label} has a negative time", frame)
        _refuse(y[:, TIME] < y[:, START], f"{label} stops before it starts", frame)
        return replace(frame, y=y)


def _refuse(wrong: Mask, fault: str, frame: Frame) -> None:
    if wrong.any():
        raise LinregError(
            f"{fault} in {wrong.sum():,} row(s), first in row {frame.rows.index[wrong.argmax()]}. "
            "Correct those rows, or leave them out with subset=."
        )


def with_reader(spec: Specification) -> Specification:
    return replace(spec, response_reader=TimesReader(grouping(spec.formula, "strata")))


def read_times(spec: Specification, function: str) -> ModelData:
    response = spec.formula.response
    if not (isinstance(response, Call) and SURVIVAL.function(response.function) is surv):
        raise LinregError(
            f"The response of {function}() is written Surv(time, status) or "
            f"Surv(start, stop, status); got {response}."
        )
    data, _ = read(with_reader(spec), lambda matrix: None)
    data.in_memory(f"{function}()")
    return data


def event_note(data: ModelData) -> str:
    """Which value of the status was taken as the event."""
    response = data.spec.formula.response
    assert isinstance(response, Call)
    if (known := data.learned.get((response.text, 0))) is None:
        return "Every time is an event: none is censored."
    named = dict(zip(response.keywords, response.children, strict=True))
    status, (censored, event) = named.get("event", named.get(None)), known
    if not event:
        return f"There are no events: {status} is {censored} in every row."
    others = f"{censored} is censored" if censored else "no time is censored"
    if event == "TRUE" and not isinstance(status, Name):
        return f"The event is {status}; {'the rest are censored' if censored else others}."
    return f"The event is {status} = {event}; {others}."


def require_events(data: ModelData, n_events: float) -> None:
    if not n_events:
        raise LinregError(
            f"Every time is censored in the rows used, so hazards cannot be compared. "
            f"{event_note(data)} Check the status, and any subset= or weights=."
        )
