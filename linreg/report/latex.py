"""Text as LaTeX that pdflatex prints as it was written, with no package loaded."""

import re
import unicodedata


def _mathematics(characters: str, commands: str) -> dict[str, str]:
    pairs = zip(characters, commands.split(), strict=True)
    return {character: rf"\ensuremath{{{command}}}" for character, command in pairs}


GREEK = _mathematics(
    "αβγδεζηθικλμνξοπρςστυφχψωϑϕϵ",
    r"""\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o
    \pi \rho \varsigma \sigma \tau \upsilon \varphi \chi \psi \omega \vartheta \phi \epsilon""",
) | _mathematics(
    "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ",
    r"""\mathrm{A} \mathrm{B} \Gamma \Delta \mathrm{E} \mathrm{Z} \mathrm{H} \Theta \mathrm{I}
    \mathrm{K} \Lambda \mathrm{M} \mathrm{N} \Xi \mathrm{O} \Pi \mathrm{P} \Sigma \mathrm{T}
    \Upsilon \Phi \mathrm{X} \Psi \Omega""",
)
SYMBOLS = _mathematics(
    "≥≤⩾⩽≧≦≠≈≡∼≪≫−∓∞√∑∏∫∂∆∈∩∪∅∝⋅↔⇒′″ℓ",  # noqa: RUF001
    r"""\geq \leq \geq \leq \geq \leq \neq \approx \equiv \sim \ll \gg - \mp \infty \surd \sum \prod
    \int \partial \Delta \in \cap \cup \emptyset \propto \cdot \leftrightarrow \Rightarrow
    {}' {}'' \ell""",
)
ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # After the \\ that ends a row, LaTeX would read a bare [ or * as an option.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_ACCENTS = {"\u0301": r"\acute", "\u0308": r"\ddot"}  # those of modern Greek
# LaTeX's default font encoding lacks these. Its kernel also has T1, which needs no package.
_IN_T1 = dict(
    zip(
        "ðÐþÞđĐŋŊ«»‹›„‚˛",  # noqa: RUF001
        r"""\dh \DH \th \TH \dj \DJ \ng \NG \guillemotleft \guillemotright \guilsinglleft
        \guilsinglright \quotedblbase \quotesinglbase \k{}""".split(),  # noqa: SIM905
        strict=True,
    )
)
_OGONEK = "\u0328"
# Letters that no font of LaTeX's own has are composed.
_COMPOSED = {
    "ħ": r"{\leavevmode\rlap{\raisebox{-.1ex}{\={}}}h}",
    "Ħ": r"{\leavevmode\rlap{\rule[1.15ex]{.75em}{.4pt}}H}",
    "ŧ": r"{\leavevmode\rlap{-}t}",
    "Ŧ": r"{\leavevmode\rlap{\kern.2em-}T}",
}
# Mathematics by pandoc's rule, so that $10-$50 is none; a command with arguments; an escape.
_AUTHORED = re.compile(
    r"""( \$ (?![\s)\]/,.]) (?: \\. | [^$\\%&\#] )+ (?<![\s(\[]) \$ (?!\d)
        | \\\( .+? \\\)
        | \\[a-zA-Z]+ (?: \{ (?: [^{}] | \{[^{}]*\} )* \} )+
        | \\[%&$\#_{},]
    )""",
    re.VERBOSE,
)
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def latex_escaped(text: str) -> str:
    text = re.sub(r"-(?=-)", "-{}", text.translate(ESCAPES))  # -- would become a dash
    return with_commands(text)


def latex_authored(text: str) -> str:
    """A caption or a header: its mathematics and commands are kept, and the rest is text."""
    pieces = _AUTHORED.split(re.sub(r"\s", " ", text))
    return "".join((with_commands if i % 2 else latex_escaped)(p) for i, p in enumerate(pieces))


def with_commands(text: str) -> str:
    """pdflatex reads most accented Latin letters, but stops at some, at Greek and at signs."""
    return text if text.isascii() else "".join(map(_command, unicodedata.normalize("NFC", text)))


def _command(character: str) -> str:
    if known := GREEK.get(character) or SYMBOLS.get(character) or _COMPOSED.get(character):
        return known
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if in_t1 := rf"\k{{{letter}}}" if accents == [_OGONEK] else _IN_T1.get(character):
        return rf"{{\fontencoding{{T1}}\selectfont{in_t1}}}"
    if letter in GREEK and set(accents) <= set(_ACCENTS):
        commands = "".join(_ACCENTS[accent] + "{" for accent in reversed(accents))
        return rf"\ensuremath{{{commands}{GREEK[letter]}{'}' * len(accents)}}}"
    plain = unicodedata.normalize("NFKC", character)
    if plain == character or character <= "\xff":
        return character
    # A variant of other characters, such as a subscript, a thin space or a Roman numeral.
    script = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0], "")
    return f"{script}{{{latex_escaped(plain)}}}"
