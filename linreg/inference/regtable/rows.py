"""Which coefficients a table shows, and in what order."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from linreg.fitting.fitted import Fitted
from linreg.inference.covariance.sandwich import clusterings
from linreg.inference.lining_up import Line
from linreg.inference.regtable.labels import Labels, bare, names_of, plain, unknown
from linreg.labels import matching

MAX_LEVELS = 12  # beyond which a factor in a clustered fit is taken for fixed effects
EFFECTS = " effects"


def chosen(lines: list[Line], keep: Any, drop: Any) -> list[Line]:
    kept = lines if keep is None else _named("keep", keep, lines)
    dropped = set(_named("drop", drop, lines))
    return [line for line in kept if line not in dropped]


def of_interest(
    lines: list[Line], shown: list[Line], fits: list[Fitted], are_ratios: bool
) -> list[Line]:
    """Without fixed effects, and without constants that say nothing.

    An intercept or a threshold is no ratio, and one that rests on hidden effects may have no error.
    """
    absorbed = {term for fit in fits for term in absorbed_by(fit)}
    lost = [np.isnan(fit.estimates.errors()) for fit in fits]
    effects = {term for fit, own in zip(fits, lost, strict=True) for term in _effects(fit, own)}
    effects |= {term for fit in fits for term in _factor_terms(fit) if _bare(term) in absorbed}
    left = [line for line in shown if line.term not in effects]
    has_hidden = bool(hidden_factors(fits, lines, left))

    def is_idle(line: Line) -> bool:
        places = line.positions.items()
        is_constant = all(fits[i].assign[j] < 0 for i, j in places)
        return is_constant and (are_ratios or (has_hidden and all(lost[i][j] for i, j in places)))

    left = [line for line in left if not is_idle(line)]
    return left if any(line.term for line in left) or not effects else shown


def hidden_factors(fits: list[Fitted], lines: list[Line], shown: list[Line]) -> list[Line]:
    """A line of each term with a factor of which nothing is shown."""
    hidden = {term for fit in fits for term in _factor_terms(fit)} - {line.term for line in shown}
    return list({line.term: line for line in lines if line.term in hidden}.values())


def controls(
    hidden: list[Line], fits: list[Fitted], labels: Labels
) -> Iterator[tuple[str, list[str]]]:
    """Yes or No for each fit. A factor has one row, whether a fit absorbs it or has its dummies."""
    names = {_bare(line.term): labels.of_term(line) for line in hidden}
    for term, name in (pair for fit in fits for pair in absorbed_by(fit).items()):
        written = "^".join(map(labels.of, name.removesuffix(EFFECTS).split("^"))) + EFFECTS
        names[term] = labels.new.get(plain(name), written)
    having = [{*absorbed_by(fit), *map(_bare, _factor_terms(fit))} for fit in fits]
    for term, name in names.items():
        yield name, ["Yes" if term in own else "No" for own in having]


def absorbed_by(fit: Fitted) -> dict[frozenset[str], str]:
    """The variables of each set of effects that has no coefficients, and its row in `fit.foot`."""
    names = (name for name, value in fit.foot.items() if value is True and name.endswith(EFFECTS))
    return {_bare(name.removesuffix(EFFECTS).split("^")): name for name in names}


def _bare(term: Iterable[str]) -> frozenset[str]:
    return frozenset(map(bare, term))


def _factor_terms(fit: Fitted) -> set[frozenset[str]]:
    return {frozenset(t) for t in fit.design.plain_terms if fit.design.factors.keys() & set(t)}


def _effects(fit: Fitted, lost: Any) -> Iterator[frozenset[str]]:
    """In a clustered fit, a factor of many levels, or one whose errors the clusters hide."""
    if not clusterings(fit):
        return
    for number, term in enumerate(map(frozenset, fit.design.plain_terms)):
        own = fit.positions_of([number])
        is_large = len(term) == 1 and len(own) >= MAX_LEVELS
        is_lost = lost[own].all() and not np.isnan(fit.coefficients[own]).all()
        if term in _factor_terms(fit) and (is_large or is_lost):
            yield term


def texts(given: Any) -> list[str]:
    if given is None or given is False:
        return []
    is_several = np.iterable(given) and not isinstance(given, str)
    return list(map(str, given)) if is_several else [str(given)]


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    """As a regular expression, `x*` would match every name, so a lone star is a wildcard."""
    if re.search(r"(?<![.\])\\])\*", pattern) and not re.search(r"[\^$|\\]", pattern):
        by_wildcard = [name for name in names if fnmatchcase(name, pattern)]
        return by_wildcard or [name for name in names if pattern in name]
    return matching(pattern, names)


def _named(argument: str, given: Any, lines: list[Line]) -> list[Line]:
    """The lines of some terms or coefficients, by name or by pattern, in the order given."""
    by_name: dict[str, list[Line]] = {}
    for line in lines:
        bare_term = ":".join(bare(label) for label, _ in line.parts)
        for name in dict.fromkeys([*names_of(line), bare_term]):
            by_name.setdefault(name or line.name, []).append(line)
    found: list[Line] = []
    for wanted in texts(given):
        names = [name for name in by_name if plain(name) == plain(wanted)]
        if not (names := names or _matching(wanted, by_name)):
            raise unknown(argument, wanted, list(by_name))
        own = {line for name in names for line in by_name[name]}
        found += filter(own.__contains__, lines)
    return list(dict.fromkeys(found))
