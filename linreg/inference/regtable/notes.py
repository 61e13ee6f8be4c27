"""The notes under a table. Each is given once, and only if it concerns what is shown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from linreg.design.units import unit_notes
from linreg.errors import LinregError, listed
from linreg.fitting.fitted import Fitted
from linreg.inference.covariance.sandwich import REPAIRED
from linreg.inference.lining_up import Line, coding
from linreg.inference.regtable.cells import FIGURES, Layout
from linreg.inference.regtable.columns import Columns
from linreg.inference.regtable.labels import Labels, names_of
from linreg.inference.regtable.paper import Row


def of_fits(
    columns: Columns, rates: list[float | None], shown: list[Line], layout: Layout
) -> Iterator[str]:
    by_note: dict[str, list[int]] = {}
    for place, (fit, rate) in enumerate(zip(columns.fits, rates, strict=True)):
        if own := {line: line.positions[place] for line in shown if place in line.positions}:
            for note in (*_of_ratios(fit, rate, layout), *_cautions(fit, own, layout)):
                by_note.setdefault(note, []).append(place)
    yield from (columns.naming(places) + note for note, places in by_note.items())
    for places in columns.members:
        if len(places) > 1:
            yield f"{columns.naming(places)}From {len(places)} separate fits."


def left_out(
    hidden: list[Line], lines: list[Line], shown: list[Line], labels: Labels
) -> Iterator[str]:
    """A reader must know of the controls that have neither a row of their own nor Yes and No."""
    visible, in_part = set(shown), {line.term for line in shown}
    told = {line.term for line in hidden}
    names = dict.fromkeys(
        labels.of_line(line) if line.term in in_part else labels.of_term(line)
        for line in lines
        if line not in visible and line.term not in told
        if any(labels.fits[i].assign[j] >= 0 for i, j in line.positions.items())
    )
    if names:
        yield f"Not shown: {listed(names)}."


def refitted(fits: list[Fitted], foot: list[Row]) -> Iterator[str]:
    """Of REML fits whose own criteria would not compare."""
    criteria = [row[0] for row in foot if row[0] in map(FIGURES.get, ("loglik", "aic", "bic"))]
    with suppress(LinregError):  # a fit without its rows has no refit, and an empty cell
        if criteria and any(fit.comparable_with(fits) is not fit for fit in fits):
            yield f"{listed(criteria)}: by maximum likelihood, since REML's would not compare."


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


def with_users_notes(usual: list[str], given: Any, layout: Layout) -> list[str]:
    """False, alone or among the user's notes, leaves out the usual ones."""
    notes = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    own = [layout.authored(note) for note in notes if not isinstance(note, bool | None)]
    return own if any(note is False for note in notes) else usual + own


def _of_ratios(fit: Fitted, rate: float | None, layout: Layout) -> Iterator[str]:
    """A wide table names its ratios in the header."""
    if rate is not None and not layout.is_wide:
        how = ", with standard errors by the delta method" * (layout.statistic == "se")
        yield f"Estimates are exponentiated{how}."
    if rate and rate != 1:
        yield f"The base of the ratios is {np.exp(rate):.4g}."


def _cautions(fit: Fitted, shown: dict[Line, int], layout: Layout) -> Iterator[str]:
    """What the fit's own summary would warn of."""
    if fit.sandwich and (layout.is_wide or layout.statistic or layout.cutoffs):
        is_lost = np.isnan(fit.estimates.errors()) & ~np.isnan(fit.coefficients)
        if is_lost[list(shown.values())].any():
            yield "NA: the robust covariance cannot see this variance."
        if REPAIRED in fit.sandwich.caveat:
            yield "Negative eigenvalues of the covariance were set to zero."
    names = {name for line in shown for name in (*names_of(line), *line.term)}
    # A note on infinite or aliased estimates names them, and is of no use if all are hidden.
    faults = [getattr(fit, "separated", ()), fit.names[fit.aliased]]
    hidden = [name for own in faults if names.isdisjoint(own) for name in own]
    yield from (" ".join(note.split()) for note in fit.notes if not _mentions(note, hidden))
    yield from unit_notes(fit.spec, fit.data.learned, without={*fit.design.variables} - names)


def _mentions(note: str, names: list[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(n)}(?!\w)", note) for n in names if n in note)
