"""Which coefficients a table shows, in what order, and under what labels."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from linreg.errors import LinregError, listed, nearest_or_all
from linreg.fitting.fitted import Fitted
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Constant, Name, Node, fold, names_in
from linreg.inference.lining_up import Line, coding
from linreg.inference.regtable.cells import FIGURES
from linreg.labels import matching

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

    def __init__(
        self, rename: Any, lines: list[Line], fits: list[Fitted], authored: Callable[[Any], str]
    ) -> None:
        if not isinstance(rename, Mapping | None):
            raise LinregError(f"rename must be a dict, such as {{'x': 'Age'}}; got {rename!r}.")
        factors = [factor for fit in fits for factor in fit.design.factors.values()]
        self.factors = {factor.label for factor in factors}
        self.levels = {(f.label, level) for f in factors for level in f.names(full=True)}
        known = dict.fromkeys(name for line in lines for name in _names(line))
        known |= dict.fromkeys(name for f in fits for name in (*f.spec.formula.variables, *f.foot))
        known |= dict.fromkeys(str(fit.spec.formula.response) for fit in fits)
        known |= dict.fromkeys(label for line in lines for label, _ in line.parts)
        known |= dict.fromkeys(label + suffix for line in lines for label, suffix in line.parts)
        known |= dict.fromkeys(name for label in list(known) for name in _columns_in(label))
        self.lines = {line.name: replace(line, outcome="", coding="") for line in lines}
        spellings = set(map(_plain, known))
        for old in map(str, rename or ()):
            if _plain(old) not in spellings:
                raise _unknown("rename", old, list(known))
        self.new = {_plain(str(old)): authored(new) for old, new in (rename or {}).items()}

    def of(self, name: str) -> str:
        """With x renamed Price, `log(x)` is `log(Price)`, and `factor(x)` is `Price`."""
        is_changed = name in self.factors or self.new.keys() & set(map(_plain, _columns_in(name)))
        if _plain(name) in self.new or not (is_changed and _columns_in(name)):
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
        """A kind's own name for a column, such as `year::2004`, stands unless it is renamed."""
        written = ":".join(self.of_part(label, suffix) for label, suffix in line.parts)
        is_usual = line.name == ":".join(label + suffix for label, suffix in line.parts)
        if not is_usual and not any(self._is_renamed(label) for label, _ in line.parts):
            written = line.name.replace("`", "")
        return line.qualified(self.new.get(_plain(line.name), written))

    def of_foot(self, name: str) -> str:
        """A row such as "Var: subject primedyes" names a grouping and a coefficient."""
        if name in FIGURES.values():
            return name
        if _plain(name) in self.new:
            return self.new[_plain(name)]
        words = name.split(" ")
        return " ".join(
            self.of_line(self.lines[w]) if w in self.lines else self.of(w) for w in words
        )

    def of_part(self, label: str, suffix: str) -> str:
        is_apart = suffix and ((label, suffix) in self.levels or self._is_renamed(label))
        written = self.of(label) + (f" ({suffix})" if is_apart else suffix)
        return self.new.get(_plain(label + suffix), written)

    def _is_renamed(self, label: str) -> bool:
        return any(_plain(name) in self.new for name in (label, *_columns_in(label)))

    def rows(self, lines: list[Line]) -> dict[str, Line]:
        """Lines that `rename` gives one label share a row, as for two measures of income."""
        rows: dict[str, Line] = {}
        for line in lines:
            label = self.of_line(line)
            if label in rows and not any(
                self._is_renamed(name) for name in (line.name, *line.term)
            ):
                label = line.qualified(line.name)  # such as g and factor(g)
            earlier = rows.setdefault(label, replace(line, positions={}))
            if earlier.positions.keys() & line.positions.keys():
                raise LinregError(f"rename gives two coefficients of one fit the label {label!r}.")
            earlier.positions.update(line.positions)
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
    """The lines of some terms or coefficients, by name or by pattern, in the order given."""
    by_name: dict[str, list[Line]] = {}
    for line in lines:
        for name in _names(line):
            by_name.setdefault(name, []).append(line)
    found: list[Line] = []
    for wanted in texts(given):
        names = [name for name in by_name if _plain(name) == _plain(wanted)]
        if not (names := names or matching(wanted, by_name)):
            raise _unknown(argument, wanted, list(by_name))
        own = {line for name in names for line in by_name[name]}
        found += filter(own.__contains__, lines)
    return list(dict.fromkeys(found))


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
