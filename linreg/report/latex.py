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
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def latex_escaped(text: str) -> str:
    text = re.sub(r"-(?=-)", "-{}", text.translate(ESCAPES))  # -- would become a dash
    return with_commands(text)


def with_commands(text: str) -> str:
    """pdflatex reads accented Latin letters, but stops at Greek and at mathematical signs."""
    return text if text.isascii() else "".join(map(_command, unicodedata.normalize("NFC", text)))


def _command(character: str) -> str:
    if known := GREEK.get(character) or SYMBOLS.get(character):
        return known
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter in GREEK and set(accents) <= set(_ACCENTS):
        commands = "".join(_ACCENTS[accent] + "{" for accent in reversed(accents))
        return rf"\ensuremath{{{commands}{GREEK[letter]}{'}' * len(accents)}}}"
    plain = unicodedata.normalize("NFKC", character)
    if plain == character or character <= "\xff":
        return character
    # A variant of other characters, such as a subscript, a thin space or a Roman numeral.
    script = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0], "")
    return f"{script}{{{latex_escaped(plain)}}}"
