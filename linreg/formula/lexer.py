"""Cut formula text into tokens. A # starts a comment, unless it is part of a name: Q4#1."""

import re
from typing import NamedTuple

from linreg.errors import LinregError
from linreg.formula.syntax import NAME_PATTERN

MAX_TOKENS = 150_000
TOO_LONG = "The formula is too long. Keep it within 10,000 terms and 200 levels of nesting."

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


class Token(NamedTuple):
    kind: str
    text: str
    start: int


def tokenize(text: str) -> list[Token]:
    """The tokens of `text`, the last of kind "end"."""
    tokens, position = [], 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            raise syntax_error(text, position, _problem_with(text[position]))
        kind, word = str(match.lastgroup), match.group()
        if kind in ("backticked", "string"):
            tokens.append(Token(kind, _unescaped(word[1:-1]), position))
        elif kind != "space":
            tokens.append(Token(kind, _SYMBOL_ALIASES.get(word, word), position))
        position = match.end()
        if len(tokens) > MAX_TOKENS:
            raise LinregError(TOO_LONG)
    return [*tokens, Token("end", "", len(text))]


def syntax_error(text: str, position: int, problem: str) -> LinregError:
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
