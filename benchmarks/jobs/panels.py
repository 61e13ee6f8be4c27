"""Absorbed effects with clustered errors, from the frame to the standard errors."""

import numpy as np
import pandas as pd

from jobs.data import Job


def outcomes(random, **factors):
    """The identifiers are plain whole numbers, as a file gives them."""
    effects = sum(random.normal(size=codes.max() + 1)[codes] for codes in factors.values())
    x = random.normal(size=(3, len(effects))) + 0.5 * effects
    y = [1.0, -0.5, 0.2] @ x + effects + random.normal(size=len(effects))
    data = pd.DataFrame({"y": y, "x1": x[0], "x2": x[1], "x3": x[2], **factors})
    return data, f"y ~ x1 + x2 + x3 | {' + '.join(factors)}"


def units_by_years(n_units=100_000, n_years=10):
    random = np.random.default_rng(n_units)
    unit, year = np.nonzero(random.random((n_units, n_years)) < 0.85)
    return outcomes(random, id=unit, year=2000 + year)


def workers_and_firms(n_rows=1_000_000, n_workers=80_000, n_firms=8_000, moving=0.02):
    """In each period, one worker in fifty moves to another firm."""
    random = np.random.default_rng(n_workers)
    worker = np.sort(random.integers(n_workers, size=n_rows))
    spell = np.cumsum((np.diff(worker, prepend=-1) > 0) | (random.random(n_rows) < moving))
    return outcomes(random, id=worker, firm=random.integers(n_firms, size=spell[-1] + 1)[spell])


def workers_firms_and_years():
    data, formula = workers_and_firms()
    return data.assign(year=data.groupby("id").cumcount()), formula + " + year"


def pupils_teachers_and_years(n_pupils=50_000, n_teachers=2_800, n_years=6):
    """Each year, a pupil has one of the twenty teachers of a school, and one in ten moves."""
    random = np.random.default_rng(n_teachers)
    pupil, year = np.divmod(np.arange(size := n_pupils * n_years), n_years)
    spell = np.cumsum((year == 0) | (random.random(size) < 0.1))
    school = random.integers(n_teachers // 20, size=size + 1)[spell]
    return outcomes(
        random, id=pupil, teacher=20 * school + random.integers(20, size=size), year=year
    )


FITS = {
    "linreg": "feols(f, d, cluster='id').summary().coefficients.to_numpy()[:, 1]",
    "R fixest": "coeftable(feols(f, d, cluster = ~id, nthreads = 2))[, 2]",
    "pyfixest": "pf.feols(f, d, vcov={'CRV1': 'id'}).se()",
}
JOBS = {
    "panel-years": Job("100,000 units x 10 years, unbalanced", 3, units_by_years, FITS),
    "panel-movers": Job("1,000,000 rows, 80,000 workers x 8,000 firms", 4, workers_and_firms, FITS),
    "panel-movers-years": Job(
        "1,000,000 rows, workers x firms x years", 2, workers_firms_and_years, FITS
    ),
    "panel-three": Job(
        "50,000 pupils x 2,800 teachers x 6 years", 2, pupils_teachers_and_years, FITS
    ),
}
