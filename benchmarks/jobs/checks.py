"""Checks of a fit, with the fit included."""

from jobs.data import Job, numbers

JOBS = {
    "bgtest": Job(
        "Breusch-Godfrey test of order 4, 200,000 x 10",
        2,
        lambda: numbers(200_000, 10),
        {
            "linreg": "[lm(f, d).bgtest(4).statistic]",
            "R lmtest": "bgtest(f, 4, data = d)$statistic",
        },
    ),
    "influence-measures": Job(
        "All the influence measures, 200,000 x 10",
        2,
        lambda: numbers(200_000, 10),
        {
            "linreg": "lm(f, d).influence_measures()['cov.r'][:10]",
            "R stats": "influence.measures(lm(f, d))$infmat[1:10, 'cov.r']",
        },
    ),
}
