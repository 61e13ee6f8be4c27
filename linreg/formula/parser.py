"""Cut formula text into tokens, and parse them by operator precedence (Pratt 1973).

An operand takes the operators after it for as long as they bind more tightly than the one
before it. So in `2^-z*3` the sign takes `z` alone, and in `x * !b + z` the `!` takes `b + z`,
both as in R. formulaic's shunting yard cannot put a loose prefix after a tight operator,
which is why linreg has a parser of its own.

Python's `//`, `%` and `in` bind more loosely than R's `%/%`, `%%` and `%in%`. They become R's
operators, with the parentheses that keep their meaning: `2 * a // b` is `(2 * a)%/%b`. So a label,
which is what a file stores, is always read by R's rules alone.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from linreg.errors import LinregError
from linreg.formula.syntax import (
    LITERAL_ALIASES,
    LITERALS,
    NAME_PATTERN,
    PRECEDENCE,
    Call,
    Chain,
    Constant,
    Group,
    Name,
    Node,
    Unary,
    has_bar,
)

MAX_TOKENS = 150_000
MAX_NESTING = 200
MAX_TERMS = 70_000  # enough for a column for every human gene

# A # starts a comment, unless it is part of a name, as in Q4#1.
_TOKEN = re.compile(
    rf"""
      (?P<space>\s+|\#[^\n]*)
    | (?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    | (?P<name>{NAME_PATTERN}(?:::{NAME_PATTERN}|\#[\w.\#]*)?)
    | (?P<backticked>`(?:[^`\\]|\\.)+`)
    | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[=!<>]=|[-+*/^:~()\[\],=<>!&|$%])
    """,
    re.VERBOSE | re.DOTALL,
)
_SYMBOL_ALIASES = {"**": "^", "&&": "&"}
# What a formula copied from a book or a slide may hold.
_TYPESET = {
    **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"),
    **dict.fromkeys("\N{TILDE OPERATOR}\N{SMALL TILDE}", "~"),
    **dict.fromkeys("\N{ASTERISK OPERATOR}\N{MULTIPLICATION SIGN}", "*"),
    **dict.fromkeys("\N{LEFT DOUBLE QUOTATION MARK}\N{LEFT SINGLE QUOTATION MARK}", '"'),
}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_WORD_OPERATORS = {"and": "&", "or": "|", "in": "in"}
_IN_R = {"//": "%/%", "%": "%%", "in": "%in%"}
_PYTHON_PRECEDENCE = {"//": PRECEDENCE["*"], "%": PRECEDENCE["*"], "in": PRECEDENCE["=="]}
_PYTHONISMS = {
    "if": ". For a if c else b, write ifelse(c, a, b)",
    "not": ". For x not in y, write !(x %in% y)",
    "~": ". A formula has one ~, and negation is written !",
}
_TOO_LONG = (
    f"The formula is too long. Keep it within {MAX_TERMS:,} terms and {MAX_NESTING} levels of "
    "nesting."
)
TOO_DEEP = f"The formula has more than {MAX_NESTING} levels of nesting. Compute a column first."


@lru_cache(maxsize=512)
def parse_expression(text: str) -> Node:
    """The tree of one expression, such as the text given to `weights=`."""
    parser = _Parser(text)
    node = parser.outer_expression()
    parser.expect_end()
    return node


@lru_cache(maxsize=512)
def parse_sides(text: str) -> tuple[Node | None, Node]:
    """The trees to the left and right of the tilde. After a bar there may be a second tilde."""
    parser = _Parser(text)
    if not any(token[:2] == ("symbol", "~") for token in parser.tokens):
        raise parser.error("a formula needs a ~, as in 'y ~ x'")
    response = None if parser.sees("~") else parser.outer_expression()
    parser.expect("~")
    parser.among_terms = True
    right_side = parser.outer_expression()
    if has_bar(right_side) and parser.takes("~"):
        *sides, left = right_side.children
        instrumented = Chain([left, parser.outer_expression()], "~")
        right_side = right_side.with_children([*sides, instrumented])
    parser.expect_end()
    return response, right_side


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def _tokenize(text: str) -> list[_Token]:
    """The tokens of `text`, the last of kind "end"."""
    tokens, position = [], 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            raise _syntax_error(text, position, _problem_with(text[position]))
        kind, word = str(match.lastgroup), match.group()
        if kind in ("backticked", "string"):
            tokens.append(_Token(kind, _unescaped(word[1:-1]), position))
        elif kind != "space":
            tokens.append(_Token(kind, _SYMBOL_ALIASES.get(word, word), position))
        position = match.end()
        if len(tokens) > MAX_TOKENS:
            raise LinregError(_TOO_LONG)
    return [*tokens, _Token("end", "", len(text))]


def _syntax_error(text: str, position: int, problem: str) -> LinregError:
    """An error that shows the text with a caret under the place."""
    from wcwidth import wcswidth

    before = re.sub(r"\s", " ", text[max(0, position - 60) : position])
    after = re.sub(r"\s", " ", text[position : position + 40])
    caret = " " * max(wcswidth(before), len(before)) + "^"
    return LinregError(f"Syntax error: {problem}.\n    {before}{after}\n    {caret}")


def _problem_with(mark: str) -> str:
    if mark in "`'\"":
        return f"this {mark} is never closed"
    if mark in _TYPESET:
        return f"{mark!r} is a typeset character. Type {_TYPESET[mark]} in its place"
    if mark == "{":
        return "unexpected '{'. Put arithmetic inside I(...)"
    return f"unexpected {mark!r}. Put an unusual name in `backticks`"


def _unescaped(word: str) -> str:
    def character(match: re.Match[str]) -> str:
        escape = match[1]
        return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPES.get(escape, escape)

    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", character, word, flags=re.DOTALL)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.tokens, self.position = text, _tokenize(text), 0
        self.among_terms = False  # where * and + join terms, and are not arithmetic

    @property
    def token(self) -> _Token:
        return self.tokens[self.position]

    def advance(self) -> _Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def sees(self, symbol: str, ahead: int = 0) -> bool:
        return self.tokens[self.position + ahead][:2] == ("symbol", symbol)

    def takes(self, symbol: str) -> bool:
        return self.sees(symbol) and bool(self.advance())

    def expect(self, symbol: str) -> None:
        if not self.takes(symbol):
            raise self.unexpected(f"{symbol!r} or an operator")

    def error(self, problem: str) -> LinregError:
        return _syntax_error(self.text, self.token.start, problem)

    def unexpected(self, wanted: str) -> LinregError:
        found = "the end" if self.token.kind == "end" else repr(self.token.text)
        spaced = ". A name with spaces goes in `backticks`" if self.token.kind == "name" else ""
        hint = _PYTHONISMS.get(self.token.text, spaced)
        return self.error(f"expected {wanted} but found {found}{hint}")

    def outer_expression(self) -> Node:
        try:
            return self.expression(depth=0)
        except RecursionError:
            raise LinregError(TOO_DEEP) from None

    def expect_end(self) -> None:
        if self.token.kind != "end":
            raise self.unexpected("an operator")

    def operator(self) -> tuple[str, int]:
        """The binary operator at hand and its precedence, which is 0 if there is none."""
        kind, text, _ = self.token
        symbol = {"symbol": text, "name": _WORD_OPERATORS.get(text, "")}.get(kind, "")
        if symbol in _IN_R and not self.among_terms:
            return symbol, _PYTHON_PRECEDENCE[symbol]
        symbol = "|" if symbol == "||" and not self.among_terms else _IN_R.get(symbol, symbol)
        return symbol, PRECEDENCE.get(symbol, 0)

    def expression(self, depth: int, above: int = PRECEDENCE["~"]) -> Node:
        if depth > MAX_NESTING:
            raise LinregError(TOO_DEEP)
        node = self.operand(depth)
        while (precedence := self.operator()[1]) > above:
            if self.operator()[0] in _IN_R:
                depth += 1
                node = self.python_operation(node, depth)
                continue
            operands, operators = [node], []
            while self.operator()[1] == precedence and self.operator()[0] not in _IN_R:
                operators.append(self.operator()[0])
                if len(operators) > 1 and precedence == PRECEDENCE["=="]:
                    raise self.error("comparisons cannot be chained; join them with &")
                if len(operators) > MAX_TERMS:
                    raise LinregError(_TOO_LONG)
                self.advance()
                to_the_right = operators[-1] == "^"  # the one right-associative operator
                operands.append(self.expression(depth + to_the_right, precedence - to_the_right))
            node = Chain(operands, operators)
        return node

    def python_operation(self, left: Node, depth: int) -> Node:
        symbol, precedence = self.operator()
        self.advance()
        # After // or %, an operator of R's applies to the result, as in x % 7 %in% c(0, 6).
        right = self.expression(depth, precedence if symbol == "in" else PRECEDENCE["%%"])
        return Chain([_as_operand(left, "*"), _as_operand(right, "%%")], [_IN_R[symbol]])

    def operand(self, depth: int) -> Node:
        if self.sees("-") or self.sees("+"):
            return Unary(self.advance().text, self.expression(depth + 1, PRECEDENCE["sign"]))
        if self.sees("!") or self.sees_the_word_not():
            self.advance()
            return Unary("!", self.expression(depth + 1, PRECEDENCE["not"]))
        node: Node
        if self.takes("("):
            node = self.expression(depth + 1)
            if self.takes(","):  # a Python tuple
                node = Call("c", [node, *self.arguments(")", depth)[0]])
            else:
                self.expect(")")
                node = Group(node)
        elif self.takes("["):
            node = Call("c", self.arguments("]", depth)[0])
        elif self.token.kind == "name" and self.sees("(", ahead=1):
            function = self.advance().text
            self.advance()
            node = _call(function, *self.arguments(")", depth, may_skip=function == "C"))
        else:
            node = self.atom()
        return self.column_of(node, depth) if self.takes("[") else node

    def sees_the_word_not(self) -> bool:
        """`not` is an operator where an operand follows, and a column's name elsewhere."""
        if self.token[:2] != ("name", "not"):
            return False
        following = self.tokens[self.position + 1]
        if following.kind == "name":
            return following.text not in _WORD_OPERATORS
        return following.kind not in ("symbol", "end") or following.text in ("(", "!")

    def atom(self) -> Node:
        if self.token.kind in ("symbol", "end"):
            raise self.unexpected("a name or a number")
        kind, text, _ = self.advance()
        if kind == "number":
            return Constant(float(text.rstrip("L")))  # R labels poly(x, 2L) as poly(x, 2)
        if kind == "string":
            return Constant(text)
        if kind == "name" and (word := LITERAL_ALIASES.get(text, text)) in LITERALS:
            return Constant(LITERALS[word], word)
        if self.takes("$"):
            if self.token.kind not in ("name", "backticked"):
                raise self.unexpected("a column's name")
            return Name(self.advance().text, owner=text)
        return Name(text)

    def column_of(self, table: Node, depth: int) -> Node:
        """After the bracket of `m[, 1]`, or of `df["x"]` or `df[["x"]]`, which mean `df$x`."""
        if self.takes(","):
            column = self.expression(depth + 1)
            self.expect("]")
            return Call("[", [table, column])
        doubled = self.takes("[")
        if not (isinstance(table, Name) and self.token.kind == "string" and self.token.text):
            raise self.error("pick a column as in m[, 1] or df['x'], and pick rows with subset=")
        name = self.advance().text
        for _ in range(1 + doubled):
            self.expect("]")
        return Name(name, owner=table.key)

    def arguments(
        self, closer: str, depth: int, may_skip: bool = False
    ) -> tuple[list[Node], list[str | None]]:
        values: list[Node] = []
        keywords: list[str | None] = []
        among_terms, self.among_terms = self.among_terms, False
        while not self.takes(closer):
            is_named = self.token.kind in ("name", "backticked") and self.sees("=", ahead=1)
            keywords.append(self.advance().text if is_named else None)
            if is_named:
                self.expect("=")
            skipped = may_skip and values and self.sees(",")  # as in R's C(f, , 1)
            values.append(Constant(None, "") if skipped else self.expression(depth + 1))
            if not self.sees(closer) and not self.takes(","):
                raise self.unexpected(f"',' or {closer!r}")
        self.among_terms = among_terms
        return values, keywords


def _as_operand(node: Node, splits: str) -> Node:
    """In parentheses if R's %% would split it, as it does operators no tighter than `splits`."""
    is_split = isinstance(node, Chain) and PRECEDENCE[node.operators[0]] <= PRECEDENCE[splits]
    return Group(node) if is_split else node


def _call(function: str, arguments: list[Node], keywords: list[str | None]) -> Node:
    match function, arguments:
        case "Q", [Constant(value=str(name))] if name:
            return Name(name)
    return Call(function, arguments, keywords)
