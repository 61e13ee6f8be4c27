"""How a kind of model adds its own terms to the formula language, as in StatsModels.jl.

A kind makes one `Dialect` and passes it to `specify(formula, data, dialect=...)`. The formula keeps
it through `update`, refits and pickles. For `load`, the kind names it in `kind_table.DIALECTS`.
Its functions must be defined at the top of a module, so that they can be pickled.

The kind turns each piece of its own syntax into parts. A part has model columns, groupings or both,
each written as the right side of a formula:

    def random_term(bar):                       # (x | a/b), with the groupings a and a:b
        left, right = bar.children
        yield FormulaPart("random", columns=left, groups=right)

    def after_bars(sides):                      # y ~ w | firm + year | x ~ z
        effects, instrumented = sides
        yield FormulaPart("absorbed", groups=effects)
        yield FormulaPart("endogenous", columns=instrumented.children[0])
        yield FormulaPart("instruments", columns=instrumented.children[1])

    Dialect(specials={"|": random_term})
    Dialect(tail=after_bars, functions={"i": event_indicators})

The rest of the formula is an ordinary model, with the usual design. The parts are read with it,
so a row that lacks a value for any of them is dropped from all. In the work on a chunk:

    for part in data.spec.formula.parts:
        matrix.part(part)                       # the ModelMatrix of its columns, on the same rows
        for label in part.groupings:            # "a", "a:b"
            matrix.frame.codes(label)           # each row's place in design.groups[label].levels

Any column can be a grouping, with any number of levels. Its levels are those of all the rows, so a
chunk, a fold or a resample may have no row of some. New rows need only the ordinary predictors,
unless the kind asks for `data.needing(parts).predicted(newdata, work)`. There, a group that the
fitted rows did not have gets the code -1, and the kind decides what that means.

`functions` are called like those in `expressions/functions`; see `calls.py` there. A parameter
named `learn` comes first and learns from the training rows. What it learns is in
`data.learned[label, 0]`, and can be saved if it is made of numbers, text and tuples, or is a dict
of arrays. A `Matrix` gives several columns, as for `s(x)`, or a response such as `Surv(time,
status)`. A name that is both a special and a function, like `strata`, is also an ordinary variable
inside an interaction.

Other models refuse all this by `kind_table.SYNTAX`. tests/new_kind/test_dialects.py has examples.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from linreg.formula.algebra import RightSide, Term, right_side_of
from linreg.formula.syntax import NULL, Call, Chain, Node, names_in


@dataclass(frozen=True)
class FormulaPart:
    """What a special term, or a side after a bar, adds to a model. A kind may subclass it."""

    role: str  # the kind's own word for it
    columns: Node = NULL  # has an intercept unless it says otherwise
    groups: Node = NULL  # each term is a grouping: a/b gives a and a:b
    # Absorbed effects do, also in y ~ 0 + x | firm.
    holds_constant: bool = field(default=False, kw_only=True)

    @cached_property
    def model(self) -> RightSide:
        return right_side_of(self.columns)

    @cached_property
    def groupings(self) -> dict[str, Term]:
        return {":".join(term): term for term in right_side_of(self.groups).terms}

    @property
    def variables(self) -> dict[str, Node]:
        """Those whose missing values cost a row."""
        return self.model.predictors | right_side_of(self.groups).predictors

    @property
    def joins_model(self) -> bool:
        """Whether its columns are ordinary terms too, as the endogenous x is in y ~ w | x ~ z."""
        return False

    @property
    def outside_dot(self) -> list[str]:
        """The columns that the dot in `y ~ .` does not stand for."""
        return names_in(self.groups)


@dataclass(frozen=True)
class Dialect:
    # By the name of a function, such as "Error", or by "|" or "||" for a bar in parentheses.
    specials: Mapping[str, Callable[[Any], Iterable[FormulaPart]]] = field(
        default_factory=dict, hash=False
    )
    # Given the sides after the first top-level bar. One written `x ~ z` is a Chain of the two.
    tail: Callable[[tuple[Node, ...]], Iterable[FormulaPart]] | None = None
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict, hash=False)
    takes_wide_data: bool = False  # with few rows, the kind makes no matrix of columns by columns

    def function(self, name: str) -> Callable[..., Any] | None:
        return self.functions.get(name.rpartition("::")[2])

    def is_special(self, node: Node) -> bool:
        return _head(node) in self.specials

    def is_variable(self, node: Node) -> bool:
        return not self.is_special(node) or _head(node) in self.functions

    def parts(self, specials: Iterable[Node], tail: tuple[Node, ...]) -> tuple[FormulaPart, ...]:
        parts = [part for node in specials for part in self.specials[_head(node)](node)]
        return (*parts, *(self.tail(tail) if tail and self.tail else ()))


def _head(node: Node) -> str:
    if isinstance(node, Call):
        return node.function.rpartition("::")[2]
    return node.operators[0] if isinstance(node, Chain) else ""


PLAIN = Dialect()
WIDE = Dialect(takes_wide_data=True)
