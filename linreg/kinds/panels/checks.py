"""`diagnose` of a fit from feols or ivreg: can its standard errors and instruments be trusted?"""

from collections.abc import Iterator

import numpy as np

from linreg.diagnostics.checks.findings import Diagnosis, Finding, call, judged, p_text
from linreg.inference.covariance.sandwich import clusterings, robust
from linreg.inference.distributions import chi_squared_tail
from linreg.kinds.panels.fit import TwoStageFit
from linreg.kinds.panels.instruments import JOINT, WEAK

FEW_CLUSTERS = 20
MIN_RATIO = 1.25  # of a robust standard error to the fit's own


def diagnosis(fit: TwoStageFit, name: str) -> Diagnosis:
    return Diagnosis(fit.description, [_standard_errors(fit, name), *_instruments(fit, name)])


def _standard_errors(fit: TwoStageFit, name: str) -> Finding:
    """Do they grow when rows may correlate within the largest factor, or differ in variance?"""
    check = "standard errors"
    if not (fit.rank and fit.df_residual):
        return Finding(check, "not checked", "The fit has none.")
    if fit.sandwich is not None and clusterings(fit):
        if (count := fit.sandwich.df + 1) >= FEW_CLUSTERS:
            return Finding(check, "handled", f"They are {fit.sandwich.description}.")
        return Finding(check, "problem", f"With only {count} clusters, they tend to be too small.")
    if fit.sandwich is not None and fit.effects is None:
        return Finding(check, "handled", "They allow for unequal variances.")
    groups = {label: g for label, g in fit.design.groups.items() if len(g) >= FEW_CLUSTERS}
    cluster = max(groups, key=lambda label: len(groups[label]), default=None)
    other = robust(fit, "HC1", cluster, None).estimates
    ratios = np.nan_to_num(other.errors() / fit.estimates.errors())
    ratio, worst, df = float(ratios.max()), fit.names[ratios.argmax()], other.df_of_each()
    # A robust variance is about a chi-squared over its df. Half of those allow for heavy tails.
    p = min(fit.rank * float(chi_squared_tail(ratio**2 * df / 2, df / 2)), 1.0)
    how = f"Clustered by {cluster}" if cluster else "Allowing for unequal variances"
    return judged(
        check,
        ratio,
        p,
        f"{how}, that of {worst} would be {ratio:.2f} times as large.",
        lacks=f"a ratio of {MIN_RATIO}" if ratio < MIN_RATIO else "",
        terms=(worst,),
        next_step=call(name, "robust", cluster=cluster) if cluster else call(name, "robust"),
    )


def _instruments(fit: TwoStageFit, name: str) -> Iterator[Finding]:
    if not fit.endogenous:
        return
    least = float(np.min([t[2] for k, t in fit.tests.items() if k.startswith(("Weak", JOINT))]))
    evidence = f"The least first-stage F is {least:.3g}, and {WEAK} is the usual bound."
    if least < WEAK:
        step = call(name, "diagnostics")
        yield Finding("weak instruments", "problem", evidence, least, next_step=step)
    else:
        yield Finding("weak instruments", "ok" if least > 0 else "not checked", evidence, least)
    df, _, statistic, p = map(float, fit.tests["Sargan"])
    evidence = f"Sargan's test that the instruments agree gives {statistic:.3g}; {p_text(p)}."
    yield judged("overidentification", statistic, p, evidence if df else "No instrument is spare.")
