"""The report that `diagnose` gives, and each finding in it.

A kind's own `diagnose` is `Diagnosis(fit.description, findings)`. `judged` makes a finding from
a test, by the rule that all checks share: an alarm needs a small p-value and a large effect.
"""

import json
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from math import isnan, nan
from typing import Any, Literal

import pandas as pd

from linreg.arrays import EPSILON
from linreg.errors import listed, one_of
from linreg.report.escaping import EscapingFrame
from linreg.report.markup import html_prose
from linreg.report.numbers import format_p_value
from linreg.report.printout import Exportable, Part, Printout

# An alarm needs a p-value below this, so that a sound model seldom sets off any of the checks.
ALPHA = 0.005
NOTABLE = 0.05  # a reader takes a smaller p-value for an alarm
MAX_ROWS = 10


@dataclass(frozen=True, repr=False)
class Finding(Printout):
    """One check. Its `verdict` is "ok", "problem", "handled" by the fit, or "not checked".

    >>> lm("Balance ~ Age + Limit + Rating", Credit).diagnose()["collinearity"].terms
    ('Rating', 'Limit')
    """

    check: str
    verdict: Literal["ok", "problem", "handled", "not checked"]
    evidence: str
    statistic: float = nan
    p_value: float = nan
    rows: tuple[object, ...] = ()
    terms: tuple[str, ...] = ()
    next_step: str = ""

    def _lines(self) -> list[str]:
        """The verdict, the evidence, and any rows and next step."""
        verdict = self.verdict.upper() if self.verdict == "problem" else self.verdict
        lines = [f"{self.check[:1].upper()}{self.check[1:]}: {verdict}", self.evidence]
        lines += [f"Rows: {listed(self.rows, MAX_ROWS)}"] * bool(self.rows)
        return lines + [f"Next: {self.next_step}"] * bool(self.next_step)

    def _parts(self) -> Iterable[Part]:
        verdict, evidence, *others = self._lines()
        yield verdict
        yield from (f"  {line}" for line in textwrap.wrap(evidence, 90, break_on_hyphens=False))
        yield from (f"  {line}" for line in others)

    def _repr_html_(self) -> str:
        """The tint is translucent, so that it suits a dark theme too."""
        verdict, *details = self._lines()
        alarm = "border-left: 4px solid #d55e00; background: #d55e0026"
        look = alarm if self.verdict == "problem" else "border-left: 4px solid transparent"
        plain = "background: none; margin: 0"
        return (
            f'<div style="margin: 0.4em 0; padding: 0.2em 0.6em; {look}">'
            + html_prose(verdict, plain + "; font-weight: bold" * (self.verdict == "problem"))
            + html_prose("\n".join(details), f"{plain} 0 0 1em")
            + "</div>"
        )


class Diagnosis(Exportable):
    """The findings of `diagnose`. Loop over them, or pick one by the name of its check.

    >>> lm("Sales ~ Price + ShelveLoc", Carseats).diagnose().problems
    []
    """

    __slots__ = ("_findings", "_formula")

    def __init__(self, formula: str, findings: Iterable[Finding]) -> None:
        self._formula, self._findings = formula, {finding.check: finding for finding in findings}

    def __getitem__(self, check: str) -> Finding:
        return self._findings[one_of("The check", check, self._findings)]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self._findings.values())

    def __len__(self) -> int:
        return len(self._findings)

    @property
    def problems(self) -> list[str]:
        """The names of the checks that raised an alarm."""
        return [finding.check for finding in self if finding.verdict == "problem"]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each finding, at full precision."""
        return EscapingFrame(map(vars, self)).set_index("check")

    def _parts(self) -> Iterable[Part]:
        yield f"Diagnosis of {self._formula}"
        yield f"Problems found: {listed(self.problems) or 'none'}"
        for finding in self:
            yield ""
            yield from finding._parts()

    def _repr_html_(self) -> str:
        heading = html_prose("\n".join(map(str, islice(self._parts(), 2))))
        return "\n".join([heading, *(finding._repr_html_() for finding in self)])


def judged(
    check: str, statistic: float, p: float, evidence: str, *, lacks: str = "", **if_problem: Any
) -> Finding:
    """`lacks` is the size that an effect would need to matter, if this one falls short of it.

    A problem also gets the `rows`, `terms` and `next_step`.
    """
    if isnan(p):
        return Finding(check, "not checked", evidence)
    if p >= ALPHA or lacks:
        return Finding(check, "ok", evidence + why_ok(p, lacks), statistic, p)
    return Finding(check, "problem", evidence, statistic, p, **if_problem)


def advising(finding: Finding, advice: str, next_step: str) -> Finding:
    """If it is a problem, with what harm it does and what to do."""
    if finding.verdict != "problem":
        return finding
    return replace(finding, evidence=f"{finding.evidence} {advice}", next_step=next_step)


def handled(finding: Finding, how: str) -> Finding:
    """If it is a problem, with how the fit already allows for it."""
    if finding.verdict != "problem":
        return finding
    return replace(finding, verdict="handled", evidence=f"{finding.evidence} {how}")


def p_text(p: float) -> str:
    text = format_p_value(p, 4 if p < 1e-15 else 2)
    return f"p {text}" if p < EPSILON else f"p = {text}"


def why_ok(p: float, needed: str = "") -> str:
    """A sentence for a p-value that looks small, but raises no alarm."""
    if p < ALPHA:
        return f" That is real, but too small to matter: an alarm needs {needed}."
    return f" Since several checks are made, an alarm needs p < {ALPHA}." * (p < NOTABLE)


def call(name: str, method: str, *arguments: str, **options: str) -> str:
    """Python that calls a method of the user's fit. JSON's strings are also Python's."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    written = [*map(quoted, arguments), *(f"{k}={quoted(v)}" for k, v in options.items())]
    return f"{name}.{method}({', '.join(written)})"
