"""Which coefficients a table shows, in what order, and under what labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from linreg.errors import LinregError, listed, nearest_or_all
from linreg.fitting.fitted import Fitted
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Constant, Name, Node, fold, names_in
from linreg.inference.lining_up import Line, coding

_ONLY_CODING = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C", "lump")


def chosen(lines: list[Line], keep: Any, drop: Any) -> list[Line]:
    kept = lines if keep is None else _named("keep", keep, lines)
    dropped = set(_named("drop", drop, lines))
    return [line for line in kept if line not in dropped]


def indicators(
    fits: list[Fitted], lines: list[Line], shown: list[Line]
) -> Iterator[tuple[Line, list[str]]]:
    """For each term with a factor of which nothing is shown: one of its lines, and who has it."""
    factors = {label for fit in fits for label in fit.design.factors}
    visible = {line.term for line in shown}
    hidden = {line.term: line for line in lines if line.term & factors and line.term not in visible}
    terms = [set(map(frozenset, fit.design.plain_terms)) for fit in fits]
    for term, line in hidden.items():
        yield line, ["Yes" if term in own else "No" for own in terms]


class Labels:
    """The user's `rename`. A variable is renamed in every coefficient that it is part of."""

    def __init__(self, rename: Any, lines: list[Line], responses: Sequence[str]) -> None:
        if not isinstance(rename, Mapping | None):
            raise LinregError(f"rename must be a dict, such as {{'x': 'Age'}}; got {rename!r}.")
        known = dict.fromkeys([*(name for line in lines for name in _names(line)), *responses])
        known |= dict.fromkeys(label + suffix for line in lines for label, suffix in line.parts)
        known |= dict.fromkeys(name for label in list(known) for name in _columns_in(label))
        # One dict may serve all of a paper's tables, so it is refused only if no name applies.
        self.new = {_plain(str(old)): str(new) for old, new in (rename or {}).items()}
        if self.new and not self.new.keys() & set(map(_plain, known)):
            raise _unknown("rename", next(iter(self.new)), list(known))

    def of(self, name: str) -> str:
        """With x renamed Price, `log(x)` is `log(Price)`, and `factor(x)` is `Price`."""
        if _plain(name) in self.new or not self.new.keys() & set(map(_plain, _columns_in(name))):
            return self.new.get(_plain(name), name.replace("`", ""))
        return fold(parse_expression(name), self._renamed).text.replace("`", "")

    def _renamed(self, node: Node, children: list[Node]) -> Node:
        if isinstance(node, Name) and _plain(node.key) in self.new:
            return Constant(None, text=self.new[_plain(node.key)])
        if isinstance(node, Call) and node.function in _ONLY_CODING:
            return children[0]
        return node.with_children(children)

    def of_term(self, line: Line) -> str:
        term = ":".join(label for label, _ in line.parts)
        return self.new.get(_plain(term)) or ":".join(self.of(label) for label, _ in line.parts)

    def of_line(self, line: Line) -> str:
        parts = [self._of_part(label, suffix) for label, suffix in line.parts]
        is_renamed = parts != [label + suffix for label, suffix in line.parts]
        written = ":".join(parts) if is_renamed else line.name.replace("`", "")
        return line.qualified(self.new.get(_plain(line.name), written))

    def _of_part(self, label: str, suffix: str) -> str:
        is_renamed = self.of(label) != label.replace("`", "")
        renamed = self.of(label) + f" ({suffix})" * bool(suffix) if is_renamed else label + suffix
        return self.new.get(_plain(label + suffix), renamed)

    def rows(self, lines: list[Line]) -> dict[str, dict[int, int]]:
        """Lines with one label share a row, as when each fit measures income in its own way."""
        rows: dict[str, dict[int, int]] = {}
        for line in lines:
            positions = rows.setdefault(label := self.of_line(line), {})
            if positions.keys() & line.positions.keys():
                raise LinregError(f"rename gives two coefficients of one fit the label {label!r}.")
            positions |= line.positions
        return rows


def left_out(
    fits: list[Fitted], lines: list[Line], shown: list[Line], labels: Labels
) -> Iterator[str]:
    """A reader must know of the controls that have neither a row of their own nor Yes and No."""
    told = {line.term for line, _ in indicators(fits, lines, shown)}
    visible = set(shown)
    hidden = [line for line in lines if line.term and line not in visible and line.term not in told]
    whole = {line.term for line in hidden} - {line.term for line in shown}
    names = (
        labels.of_term(line) if line.term in whole else labels.of_line(line) for line in hidden
    )
    if hidden:
        yield f"Not shown: {listed(dict.fromkeys(names))}."


def differently_coded(fits: list[Fitted], shown: list[Line]) -> Iterator[str]:
    """A factor with two codings gets separate rows, but also shifts the rows that stay shared."""
    for label in dict.fromkeys(label for line in shown for label, _ in line.parts):
        codings = dict.fromkeys(
            coding(fit.design, label, full)[0]
            for fit in fits
            if label in fit.design.factors
            for full in {full for term in fit.design.terms for own, full in term if own == label}
            if not full or ((label, True),) in fit.design.terms
        )
        if len(codings) > 1:
            yield f"The baseline of {label} is not the same in every fit: {listed(codings)}."


def texts(given: Any) -> list[str]:
    if given is None or given is False:
        return []
    return (
        [str(given)]
        if isinstance(given, str) or not hasattr(given, "__iter__")
        else list(map(str, given))
    )


def _named(argument: str, given: Any, lines: list[Line]) -> list[Line]:
    """The lines of some terms or coefficients, in the order given."""
    by_name: dict[str, list[Line]] = {}
    for line in lines:
        for name in _names(line):
            by_name.setdefault(_plain(name), []).append(line)
    for name in texts(given):
        if _plain(name) not in by_name:
            raise _unknown(argument, name, list({n: None for line in lines for n in _names(line)}))
    return list(dict.fromkeys(line for name in texts(given) for line in by_name[_plain(name)]))


def _names(line: Line) -> list[str]:
    """Its term's and its own."""
    return [":".join(label for label, _ in line.parts) or "Intercept", line.name]


def _columns_in(label: str) -> list[str]:
    """None in a name that is no expression, such as that of a threshold."""
    try:
        return names_in(parse_expression(label)) if "(" in label else []
    except LinregError:
        return []


def _plain(name: str) -> str:
    """Spaces, backticks and the order within an interaction do not matter."""
    return ":".join(sorted("".join(name.replace("`", "").split()).split(":")))


def _unknown(argument: str, name: str, known: list[str]) -> LinregError:
    hint = nearest_or_all(name, known)
    return LinregError(
        f"{argument} names {name!r}, which is no term or coefficient of these fits.{hint}"
    )
