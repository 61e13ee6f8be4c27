"""R's rule for which factors get contrasts, and which get a column for every level.

In `a + b + a:b`, the term `a:b` need not span `a`, which an earlier term does, so `b` gets
contrasts in it; and likewise `a`. In `a + a:b` nothing earlier spans `b`, so there `a` keeps all
its levels. In general a factor gets contrasts if the rest of its term lies inside an earlier term.
The intercept stands for the empty term. With no intercept, the first factor makes up for it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from linreg.formula.formula import Term

CodedTerm = tuple[tuple[str, bool], ...]  # each variable, and whether it keeps all its levels


def coded_terms(
    terms: Sequence[Term], factors: Collection[str], intercept: bool
) -> tuple[CodedTerm, ...]:
    terms_with: dict[str, set[int]] = defaultdict(set)
    coded, constant_is_spanned = [], intercept
    for number, term in enumerate(terms):
        full = dict.fromkeys(term, False)
        for label in filter(factors.__contains__, term):
            rest = [terms_with[other] for other in term if other != label]
            full[label] = not constant_is_spanned or (bool(rest) and not set.intersection(*rest))
            constant_is_spanned = True
        for label in term:
            terms_with[label].add(number)
        coded.append(tuple(full.items()))
    return tuple(coded)
