"""The notes under a table. Each is given once, and only if it concerns what is shown."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from linreg.design.units import unit_notes
from linreg.errors import listed
from linreg.fitting.fitted import Fitted
from linreg.inference.lining_up import Line
from linreg.inference.regtable.cells import Layout


def of_ratios(names: list[str], rates: list[float | None], layout: Layout) -> Iterator[str]:
    as_ratios = [rate is not None for rate in rates]
    if any(as_ratios) and not layout.is_wide:
        where = "" if all(as_ratios) else f" in {listed(np.compress(as_ratios, names), 99)}"
        how = ", with standard errors by the delta method" * (layout.statistic == "se")
        yield f"Estimates are exponentiated{where}{how}."
    for name, rate in zip(names, rates, strict=True):
        if rate and rate != 1:
            yield f"{name}: the base is {np.exp(rate):.4g}."


def cautions(fits: Mapping[str, Fitted], lines: list[Line], shown: list[Line]) -> Iterator[str]:
    """What the fits' own summaries would warn of, with the fits that it holds for."""
    visible, hidden = _names_in(shown), _names_in(lines) - _names_in(shown)
    by_note: dict[str, list[str]] = {}
    for place, (name, fit) in enumerate(fits.items()):
        notes = [
            note
            for note in (*fit.notes, *unit_notes(fit.spec, fit.data.learned))
            if note in fit.doubts or _mentions(note, visible) or not _mentions(note, hidden)
        ]
        rows = [line.positions[place] for line in shown if place in line.positions]
        if (np.isnan(fit.estimates.errors()) & ~np.isnan(fit.coefficients))[rows].any():
            notes += ["NA: the robust covariance cannot see this variance."] * bool(fit.sandwich)
        for note in notes:
            by_note.setdefault(" ".join(note.split()), []).append(name)
    for note, names in by_note.items():
        yield note if len(names) == len(fits) > 1 else f"{listed(names, 99)}: {note}"


def _names_in(lines: Iterable[Line]) -> set[str]:
    return {name for line in lines if line.term for name in (line.name, *line.term)}


def _mentions(note: str, names: set[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(n)}(?!\w)", note) for n in names if n in note)
