"""Find the design of data in chunks, in as few passes as the formula allows.

The design is guessed from the first chunk, and one pass both checks the guess and works with it.
A transform with something to learn, such as `poly`, costs a pass before that one. A wrong guess,
as when a level first appears in a later chunk, costs a pass after it. So does a column of times
that has a time of day in only some chunks.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from linreg.design.design import MAX_COLUMNS, Design, design_of
from linreg.design.frame import Tally
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import Work
from linreg.design.reading.column_types import disputed_units, learned_types, types_in
from linreg.design.reading.glimpse import Glimpse
from linreg.design.reading.one_chunk import Reading
from linreg.design.specification import Specification
from linreg.design.variables import Categories, Numeric, Survey, Variable
from linreg.errors import LinregError
from linreg.expressions.evaluate import Evaluator, Learned, Lessons
from linreg.expressions.learning import MAX_DISTINCT, Levels
from linreg.sources.misread import refuse_misread_text
from linreg.sources.source import Chunk, merged

MOST_GUESSED_LEVELS = 1_000  # with more, work that is wasted costs more than a pass


@dataclass(frozen=True, eq=False)
class Findings:
    """What some chunks have shown."""

    lessons: Lessons
    tally: Tally | None = None
    survey: Survey = field(default_factory=dict)
    types: Lessons = field(default_factory=dict)  # which cost no pass: only later rows need them
    guess: Design | None = None  # None unless the work was done on every one of these chunks
    result: Any = None
    glimpse: Glimpse | None = None

    def __post_init__(self) -> None:
        _refuse_identifiers(self.survey, self.lessons | self.types)

    def __add__(self, other: "Findings") -> "Findings":
        guess = self.guess and other.guess
        return Findings(
            merged(self.lessons, other.lessons),
            merged(self.tally, other.tally),
            merged(self.survey, other.survey),
            merged(self.types, other.types),
            guess,
            guess and merged(self.result, other.result),
            merged(self.glimpse, other.glimpse),
        )

    def worked_with(self, design: Design) -> bool:
        """Did the guess give the columns that this design does?"""
        return self.guess is not None and _coding(self.guess) == _coding(design)


def explore(spec: Specification, work: Work[Any]) -> tuple[Learned, Findings]:
    """Pass over the chunks until the transforms have nothing more to learn."""
    bare, source = spec.without_source(), spec.source
    learned: Learned = {}
    survey: Survey = {}
    while True:
        guess = source.first(spec.columns, partial(_guess, bare, learned, survey))
        found = source.reduce(spec.columns, partial(_findings, bare, learned, guess, work))
        if units := disputed_units(found.types, learned):
            learned = learned | units
            continue
        if not found.lessons:
            return learned | learned_types(found.types), found
        learned, survey = learned | _concluded(found.lessons), found.survey


def _guess(spec: Specification, learned: Learned, known: Survey, chunk: Chunk) -> Design | None:
    """From one chunk, and from what is `known` of them all."""
    found = _findings(spec, learned, None, None, chunk)
    if found.lessons:
        return None
    survey = found.survey
    if "subset" not in spec.options:
        survey = {label: _with_declared_levels(seen) for label, seen in survey.items()}
    assumed: Survey = {label: Numeric(label) for label in spec.modelled}
    try:
        guess = design_of(spec, assumed | survey | known)
    except LinregError:  # such as a factor that has shown only one level so far
        return None
    unsure = [factor for label, factor in guess.factors.items() if label not in known]
    return guess if all(len(factor.levels) <= MOST_GUESSED_LEVELS for factor in unsure) else None


def _findings(
    spec: Specification,
    learned: Learned,
    guess: Design | None,
    work: Work[Any] | None,
    chunk: Chunk,
) -> Findings:
    evaluator = Evaluator(chunk, spec.scope, learned)
    try:
        reading = Reading(spec, evaluator)
    except LinregError:
        if not evaluator.lessons:
            raise
        return Findings(
            evaluator.lessons, types=types_in(chunk, spec)
        )  # the bad rows may yet be dropped
    survey = reading.survey if len(reading.rows.index) else {}  # else the dtypes mean nothing
    found = Findings(evaluator.lessons, reading.tally, survey, types_in(chunk, spec))
    if work is not None and not found.lessons and (glimpse := reading.glimpse):
        found = replace(found, glimpse=glimpse.outlined())
    if guess is None or work is None or found.lessons:
        return found
    try:
        return replace(found, guess=guess, result=work(ModelMatrix(guess, reading.frame(guess))))
    except LinregError:  # if the guess is not to blame, the error will come again
        return found


def _concluded(lessons: Lessons) -> Learned:
    learned: Learned = {}
    for key, lesson in lessons.items():
        try:
            learned[key] = lesson.conclude(lesson.summary)
        except LinregError as error:
            raise LinregError(f"In {key[0]}: {error}") from None
    return learned


def _with_declared_levels(seen: Numeric | Categories) -> Numeric | Categories:
    """A level that a categorical lists will probably turn up."""
    if isinstance(seen, Numeric) or not seen.levels.declared:
        return seen
    return replace(seen, levels=replace(seen.levels, occurring=frozenset(seen.levels.known)))


def _coding(design: Design) -> list[Variable | None]:
    """The storage type bears on the rank, but not on the columns."""
    variables = [design.response, *design.variables.values()]
    return [replace(v, rounding=0.0) if isinstance(v, Numeric) else v for v in variables]


def _refuse_identifiers(survey: Survey, lessons: Lessons) -> None:
    """A column with a level for each row must be refused before its levels fill the memory."""
    for label, seen in survey.items():
        if isinstance(seen, Categories) and len(seen.levels.occurring) > MAX_COLUMNS:
            if seen.kind == "text":
                refuse_misread_text(label, seen.levels.known)
            raise _too_many_levels(label, MAX_COLUMNS)
    for (label, _), lesson in lessons.items():
        if isinstance(lesson.summary, Levels) and len(lesson.summary.known) > MAX_DISTINCT:
            raise _too_many_levels(label, MAX_DISTINCT)


def _too_many_levels(label: str, limit: int) -> LinregError:
    return LinregError(
        f"{label} has over {limit:,} levels, which is the limit. If it identifies rows, "
        "drop it from the formula."
    )
