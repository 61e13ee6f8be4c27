"""Find the design of data in chunks, in as few passes as the formula allows.

The design is guessed from the first chunk, and one pass both checks the guess and works with it.
A transform with something to learn, such as `poly`, costs a pass before that one. A wrong guess,
as when a level first appears in a later chunk, costs a pass after it. So does a column of times
that has a time of day in only some chunks.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from linreg.design.design import MAX_COLUMNS, Design, design_of
from linreg.design.frame import Tally
from linreg.design.groups import GroupingSeen
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import Work
from linreg.design.reading.misread import NumericSample
from linreg.design.reading.one_chunk import EvaluatedChunk
from linreg.design.specification import Specification
from linreg.design.variables import FactorSeen, Numeric, Variable, VariablesSeen
from linreg.errors import LinregError
from linreg.expressions.evaluate import Evaluator
from linreg.expressions.learning import (
    MAX_DISTINCT,
    Learned,
    Levels,
    RunningSummaries,
    RunningSummary,
)
from linreg.expressions.scope import usage_in
from linreg.expressions.times import TimesSeen
from linreg.sources.columns import Coded, Column, Times
from linreg.sources.misread.labels import refuse_misread_text
from linreg.sources.passes import contents
from linreg.sources.source import Chunk, merged

MAX_GUESSED_LEVELS = 1_000  # with more, work that is wasted costs more than a pass


@dataclass(frozen=True, eq=False)
class PassResult:
    """What a pass has shown, over the chunks so far."""

    unfinished: RunningSummaries  # what the transforms have yet to learn
    tally: Tally | None = None
    variables: VariablesSeen = field(default_factory=dict)
    types: RunningSummaries = field(default_factory=dict)  # of the columns, for reading new rows
    guess: Design | None = None  # None unless the work was done on every one of these chunks
    result: Any = None
    sample: NumericSample | None = None
    groups: dict[str, GroupingSeen] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _refuse_identifiers(self.variables, self.unfinished | self.types)

    def __add__(self, other: "PassResult") -> "PassResult":
        guess = self.guess and other.guess
        return PassResult(
            merged(self.unfinished, other.unfinished),
            merged(self.tally, other.tally),
            merged(self.variables, other.variables),
            merged(self.types, other.types),
            guess,
            guess and merged(self.result, other.result),
            merged(self.sample, other.sample),
            merged(self.groups, other.groups),
        )

    def worked_with(self, design: Design) -> bool:
        """Did the guess give the columns that this design does?"""
        return self.guess is not None and _coding(self.guess) == _coding(design)


def learn_from_chunks(
    spec: Specification,
    work: Work[Any] | None,
    known: Learned | None = None,
    by_own_groups: bool = False,
) -> tuple[Learned, PassResult]:
    """Pass over the chunks until the transforms have nothing to learn beyond what is `known`."""
    bare, source = spec.without_source(), spec.source
    learned: Learned = known or {}
    variables: VariablesSeen = {}
    while True:
        guess = None
        if by_own_groups or not spec.formula.parts:  # a chunk seldom has all of the groups
            guess = source.first(spec.columns, partial(_guess, bare, learned, variables))
        found = source.reduce(spec.columns, partial(_read_chunk, bare, learned, guess, work))
        if units := _disputed_units(found.types, learned):
            learned = learned | units
            continue
        if not found.unfinished:
            return learned | _learned_types(found.types), found
        learned, variables = learned | _concluded(found.unfinished), found.variables


def _guess(
    spec: Specification, learned: Learned, known: VariablesSeen, chunk: Chunk
) -> Design | None:
    """The design that one chunk suggests, given the variables `known` from a whole pass."""
    found = _read_chunk(spec, learned, None, None, chunk)
    if found.unfinished:
        return None
    variables = found.variables
    if "subset" not in spec.options:
        variables = {label: _with_declared_levels(seen) for label, seen in variables.items()}
    assumed: VariablesSeen = {label: Numeric(label) for label in spec.modelled}
    try:
        guess = design_of(spec, assumed | variables | known)
    except LinregError:  # such as a factor that has shown only one level so far
        return None
    unsure = [factor for label, factor in guess.factors.items() if label not in known]
    return guess if all(len(factor.levels) <= MAX_GUESSED_LEVELS for factor in unsure) else None


def _read_chunk(
    spec: Specification,
    learned: Learned,
    guess: Design | None,
    work: Work[Any] | None,
    chunk: Chunk,
) -> PassResult:
    evaluator = Evaluator(chunk, spec.scope, learned)
    try:
        evaluated = EvaluatedChunk(spec, evaluator)
    except LinregError:
        if not evaluator.unfinished:
            raise
        # The rows at fault may yet be dropped, once the transforms can be computed.
        return PassResult(evaluator.unfinished, types=_types_in(chunk, spec))
    # The dtypes of a chunk with no complete rows mean nothing.
    variables = evaluated.variables_seen if len(evaluated.rows.index) else {}
    found = PassResult(evaluator.unfinished, evaluated.tally, variables, _types_in(chunk, spec))
    found = replace(found, groups=evaluated.groups_seen)
    if work is not None and not found.unfinished and (sample := evaluated.sample):
        found = replace(found, sample=sample.thinned())
    if guess is None or work is None or found.unfinished:
        return found
    if spec.formula.groupings and not found.groups:  # it has no complete rows
        return replace(found, guess=guess)
    groups = {label: seen.groups() for label, seen in found.groups.items()}
    own = replace(guess, groups=groups) if groups else guess
    try:
        return replace(found, guess=guess, result=work(ModelMatrix(own, evaluated.frame(own))))
    except LinregError:  # if the guess is not to blame, the error will come again
        return found


def _types_in(chunk: Chunk, spec: Specification) -> RunningSummaries:
    """New rows are converted to these types. No one chunk settles them: it may be all missing."""
    names = usage_in((*spec.expressions, *spec.scope.derived.values())).names
    filled = names.keys() & contents(chunk).keys()
    return {(names[key].text, 0): _type_of(chunk.columns[key]) for key in filled}


def _learned_types(types: RunningSummaries) -> Learned:
    """The type of each column, as a column with no rows."""
    learned: Learned = {}
    for key, running in types.items():
        with suppress(LinregError):  # if the model needs an order that is in doubt, it will say so
            learned[key] = running.conclude(running.summary)
    return learned


def _disputed_units(types: RunningSummaries, learned: Learned) -> Learned:
    """The columns of times that some chunks have just counted in days, and others in seconds."""
    seen = {key: running.summary for key, running in types.items() if key not in learned}
    return {key: s.like for key, s in seen.items() if isinstance(s, TimesSeen) and s.mixed}


def _type_of(column: Column) -> RunningSummary:
    if isinstance(column, Times):
        return RunningSummary(TimesSeen(column[np.arange(0)]), attrgetter("like"))
    like, levels = column[np.arange(0)], None
    if isinstance(column, Coded) and column.kind != "logical":
        like = replace(column[np.arange(0)], levels=())
        levels = None if column.kind in ("text", "integer") else Levels.of(column)
    return RunningSummary(levels, partial(_with_levels, like))


def _with_levels(like: Column, levels: Levels | None) -> Column:
    return replace(like, levels=levels.in_order) if levels and isinstance(like, Coded) else like


def _concluded(unfinished: RunningSummaries) -> Learned:
    learned: Learned = {}
    for key, running in unfinished.items():
        try:
            learned[key] = running.conclude(running.summary)
        except LinregError as error:
            raise LinregError(f"In {key[0]}: {error}") from None
    return learned


def _with_declared_levels(seen: Numeric | FactorSeen) -> Numeric | FactorSeen:
    """A level that a categorical lists will probably turn up."""
    if isinstance(seen, Numeric) or not seen.levels.declared:
        return seen
    return replace(seen, levels=replace(seen.levels, occurring=frozenset(seen.levels.known)))


def _coding(design: Design) -> list[Variable | None]:
    """What decides the columns. A variable's rounding bears only on their rank."""
    sides = (design, *design.parts.values())
    variables = [design.response, *(v for side in sides for v in side.variables.values())]
    return [replace(v, rounding=()) if isinstance(v, Numeric) else v for v in variables]


def _refuse_identifiers(variables: VariablesSeen, unfinished: RunningSummaries) -> None:
    """A column with a level for each row must be refused before its levels fill the memory."""
    for label, seen in variables.items():
        if isinstance(seen, FactorSeen) and len(seen.levels.occurring) > MAX_COLUMNS:
            if seen.kind == "text":
                refuse_misread_text(label, seen.levels.known)
            raise _too_many_levels(label, MAX_COLUMNS)
    for (label, _), running in unfinished.items():
        if isinstance(running.summary, Levels) and len(running.summary.known) > MAX_DISTINCT:
            raise _too_many_levels(label, MAX_DISTINCT)


def _too_many_levels(label: str, limit: int) -> LinregError:
    return LinregError(
        f"{label} has over {limit:,} levels, which is the limit. If it identifies rows, "
        "drop it from the formula. For groups, use lmer(), or in memory feols()."
    )
