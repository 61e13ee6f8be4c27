"""What a table calls each coefficient, term and response, with the user's `rename`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from linreg.design.variables import Factor
from linreg.errors import LinregError, nearest_or_all
from linreg.fitting.fitted import Fitted
from linreg.formula.parser import parse_expression
from linreg.formula.syntax import Call, Constant, Name, Node, fold, names_in
from linreg.inference.lining_up import Line
from linreg.inference.regtable.cells import FIGURES
from linreg.labels import ONLY_CODING, level_label

TIMES = " \N{MULTIPLICATION SIGN} "
_TRENDS = {".L": "linear", ".Q": "quadratic", ".C": "cubic"}


class Labels:
    """The user's `rename`. A variable is renamed in every coefficient that it is part of."""

    def __init__(
        self, rename: Any, lines: list[Line], fits: list[Fitted], authored: Callable[[Any], str]
    ) -> None:
        if not isinstance(rename, Mapping | None):
            raise LinregError(f"rename must be a dict, such as {{'x': 'Age'}}; got {rename!r}.")
        self.factors = {label for fit in fits for label in fit.design.factors}
        self.fits = fits
        self.lines = {line.name: replace(line, outcome="", coding="") for line in lines}
        self.new: dict[str, str] = {}
        if not rename:
            return
        known = _renamable(lines, fits)
        # A label as the table prints it is a key too.
        spellings = {plain(self.of_line(line)): line.name for line in self.lines.values()}
        spellings |= {plain(name): name for name in known}
        for old, new in rename.items():
            if plain(str(old)) not in spellings:
                raise unknown("rename", str(old), known)
            self.new[plain(spellings[plain(str(old))])] = authored(new)

    def of(self, name: str) -> str:
        """With x renamed Price, `log(x)` is `log(Price)`, and `factor(x)` is `Price`."""
        is_changed = name in self.factors or self.new.keys() & set(map(plain, _columns_in(name)))
        if plain(name) in self.new or not (is_changed and _columns_in(name)):
            return self.new.get(plain(name), name.replace("`", ""))
        return fold(parse_expression(name), self._renamed).text.replace("`", "")

    def _renamed(self, node: Node, children: list[Node]) -> Node:
        if isinstance(node, Name) and plain(node.key) in self.new:
            return Constant(None, text=self.new[plain(node.key)])
        if isinstance(node, Call) and node.function in ONLY_CODING:
            return children[0]
        return node.with_children(children)

    def of_term(self, line: Line) -> str:
        term = ":".join(label for label, _ in line.parts)
        return self.new.get(plain(term)) or TIMES.join(self.of(label) for label, _ in line.parts)

    def of_line(self, line: Line) -> str:
        parts = [
            self.of_part(label, suffix, self._level(line, label, suffix))
            for label, suffix in line.parts
        ]
        if len(parts) == 1 and line.parts[0][0].startswith("i(") and "::" in line.name:
            parts = self._of_indicator(line)
        written = TIMES.join(parts) or line.name
        if len(line.parts) > 1 and (term := self.new.get(plain(names_of(line)[0]))):
            levels = ", ".join(suffix for _, suffix in line.parts if suffix)
            written = term + f" ({levels})" * bool(levels)
        own = (self.new.get(plain(name)) for name in names_of(line)[bool(line.parts) :])
        return self.qualified(line, next(filter(None, own), written))

    def qualified(self, line: Line, label: str) -> str:
        outcome = self.new.get(plain(line.outcome), line.outcome)
        return replace(line, outcome=outcome).qualified(label)

    def of_foot(self, name: str) -> str:
        """A row such as "Var: subject primedyes" names a grouping and a coefficient."""
        if name in FIGURES.values() or plain(name) in self.new:
            is_variable = any(name in fit.spec.formula.variables for fit in self.fits)
            return name if is_variable else self.new.get(plain(name), name)
        words, lines = name.split(" "), self.lines
        return " ".join(self.of_line(lines[w]) if w in lines else self.of(w) for w in words)

    def of_part(self, label: str, suffix: str, level: str | None = None) -> str:
        """The suffix is a level, unless `level` says otherwise."""
        level = suffix if level is None or (not level and self._is_renamed(label)) else level
        written = self.of(label) + (f" ({level})" if level else suffix)
        return self.new.get(plain(label + suffix), written)

    def of_response(self, fit: Fitted) -> str:
        """The signs mean nothing unless the reader knows which level is the event."""
        name, response = self.of(str(fit.spec.formula.response)), fit.design.response
        if not isinstance(response, Factor) or response.levels == (False, True):
            return name
        if fit.class_link is None:
            return f"{name} = {level_label(response.levels[-1])}"
        has_baseline = len(fit.table_keys) > 1
        return name + f" (vs {level_label(response.levels[0])})" * has_baseline

    def _level(self, line: Line, label: str, suffix: str) -> str:
        """The 1 of a sum contrast is no level, and must not read as one."""
        design = self.fits[next(iter(line.positions))].design
        if label not in design.factors:
            return ""
        is_full = any(dict(t).keys() == line.term and dict(t)[label] for t in design.terms)
        if is_full or design.factors[label].contrast.scheme in ("treatment", "SAS"):
            return suffix
        return _TRENDS.get(suffix, f"contrast {suffix}")

    def _of_indicator(self, line: Line) -> list[str]:
        """`i(year, treated)` names its columns as `year::2004:treated`."""
        names = "|".join(map(re.escape, _columns_in(line.parts[0][0])))
        pieces = re.split(f"(?<!:):(?=(?:{names})(?:::|$))", line.name)
        return [self.of_part(*piece.partition("::")[::2]) for piece in pieces]

    def _is_renamed(self, label: str) -> bool:
        return any(plain(name) in self.new for name in (label, *_columns_in(label)))

    def rows(self, lines: list[Line]) -> dict[str, Line]:
        """Lines that `rename` gives one label share a row, as for two measures of income."""
        rows: dict[str, Line] = {}
        for line in lines:
            label = self.of_line(line)
            if label in rows and not any(map(self._is_renamed, (line.name, *line.term))):
                label = line.qualified(line.name)  # such as g and factor(g)
            earlier = rows.setdefault(label, replace(line, positions={}))
            if earlier.positions.keys() & line.positions.keys():
                raise LinregError(f"rename gives two coefficients of one fit the label {label!r}.")
            earlier.positions.update(line.positions)
        return rows


def _renamable(lines: list[Line], fits: list[Fitted]) -> list[str]:
    """Terms and coefficients, their parts and columns, responses, classes and rows at the foot."""
    names = [name for line in lines for name in names_of(line)]
    names += [name for fit in fits for name in (*fit.spec.formula.variables, *fit.foot)]
    names += [str(fit.spec.formula.response) for fit in fits]
    names += [label for line in lines for label, _ in line.parts]
    names += [label + suffix for line in lines for label, suffix in line.parts]
    names += [column for name in dict.fromkeys(names) for column in _columns_in(name)]
    outcomes = (line.outcome for line in lines if line.outcome)
    return list(dict.fromkeys([*names, *outcomes, *FIGURES.values()]))


def bare(label: str) -> str:
    """The x of `factor(x)`."""
    is_coded = label.partition("(")[0] in ONLY_CODING and _columns_in(label)
    return (parse_expression(label).children[0].text if is_coded else label).replace("`", "")


def names_of(line: Line) -> list[str]:
    """Its term's and its own."""
    return [":".join(label for label, _ in line.parts) or "Intercept", line.name]


def _columns_in(label: str) -> list[str]:
    """None in a name that is no expression, such as that of a threshold."""
    try:
        return names_in(parse_expression(label)) if "(" in label else []
    except LinregError:
        return []


def plain(name: str) -> str:
    """Spaces, backticks and the order within an interaction do not matter."""
    return ":".join(sorted("".join(name.replace("`", "").split()).split(":")))


def unknown(argument: str, name: str, known: list[str]) -> LinregError:
    hint = nearest_or_all(name, known)
    return LinregError(
        f"{argument} names {name!r}, which is no term or coefficient of these fits.{hint}"
    )
