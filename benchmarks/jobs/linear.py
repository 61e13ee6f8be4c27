"""Large linear fits, and what is asked of them next."""

from functools import partial

from jobs.data import Job, numbers, with_factors

TABLE = {
    "linreg": "np.sort(lm(f, d).summary().coefficients.to_numpy()[:, 1])",
    "R lm": "sort.int(coef(summary(lm(f, d)))[, 2], method = 'quick')",
    "R fixest": "sort.int(coeftable(feols(f, d, vcov = 'iid'))[, 2], method = 'quick')",
    "statsmodels": "(m := smf.ols(f, d).fit(), m.pvalues, np.sort(m.bse))[-1]",
    "pyfixest": "np.sort(pf.feols(f, d, vcov='iid').tidy()['Std. Error'])",
    "polars-ols": "np.sort(p.select(pls.compute_least_squares(*re.split(' [~+] ', f), "
    "add_intercept=True, mode='statistics')).item()['standard_errors'])",
}
SLOPES = "y ~ x0 + x1 + x2 + x3 + x4"


def absorbed(formula, n_slopes):
    """The errors of the first slopes. The peers absorb the factors, and give no more than these."""
    return {
        "linreg": f"lm(f, d).summary().coefficients.to_numpy()[1 : {n_slopes + 1}, 1]",
        "R fixest": f"coeftable(feols({formula}, d, vcov = 'iid'))[, 2]",
    } | ({} if "[" in formula else {"pyfixest": f"pf.feols('{formula}', d, vcov='iid').se()"})


def clustered(n_units, cluster):
    """Ten years for each unit. The table has a row for every dummy, which no quick peer gives."""

    def make():
        data, formula = numbers(10 * n_units, 2)
        return data.assign(unit=data.index // 10, year=data.index % 10), f"{formula} + factor(unit)"

    errors = f"lm(f, d).robust(cluster='{cluster}').summary().coefficients.to_numpy()[1:3, 1]"
    return make, {"linreg": errors}


JOBS = {
    "tall": Job("Fit and table, 1,000,000 x 20", 10, lambda: numbers(1_000_000, 20), TABLE),
    "wide": Job("Fit and table, 90,000 x 220", 6, lambda: numbers(90_000, 220), TABLE),
    "collinear": Job(
        "Fit and table, 900,000 x 14, correlations of 0.9999",
        6,
        lambda: numbers(900_000, 14, correlation=0.9999),
        TABLE,
    ),
    "levels": Job(
        "1,000,000 rows, a factor of 500 levels",
        3,
        lambda: with_factors(1_000_000, 5, f"{SLOPES} + g", g=500),
        absorbed(f"{SLOPES} | g", 5),
    ),
    "two-factors": Job(
        "700,000 rows, factors of 1,500 and 300 levels",
        2,
        lambda: with_factors(700_000, 5, f"{SLOPES} + g + h", g=1500, h=300),
        absorbed(f"{SLOPES} | g + h", 5),
    ),
    "slopes-by-level": Job(
        "500,000 rows, a slope for each of 250 levels",
        2,
        lambda: with_factors(500_000, 4, "y ~ x1 + x2 + x3 + g * x0", g=250),
        absorbed("y ~ x1 + x2 + x3 | g[x0]", 3),
    ),
    # The targets of these are times: 0.45 s, and for two ways four times that of one.
    "clustered": Job("2,500 units' dummies, clustered by unit", 1, *clustered(2500, "unit")),
    "one-way": Job("2,000 units' dummies, clustered by unit", 1, *clustered(2000, "unit")),
    "two-way": Job("The same, clustered by unit and year", 1, *clustered(2000, "unit + year")),
    # Ten times the rows may take twelve times as long.
    **{
        f"matrix-{n_rows}": Job(
            f"model_matrix, {n_rows:,} x 41",
            1,
            partial(with_factors, n_rows, 2, "~ x0 * g + x1", g=20),
            {"linreg": "model_matrix(f, d).iloc[0]"},
        )
        for n_rows in (200_000, 2_000_000)
    },
    "diagnose": Job(
        "Fit and diagnose, 500,000 rows with 400 levels",
        0.077,  # the checks may take twelve fits
        lambda: with_factors(500_000, 5, f"{SLOPES} + g", g=400),
        {
            "linreg": "[(m := lm(f, d)).diagnose(), m.sigma][1:]",
            "the fit alone": "[lm(f, d).summary().sigma]",
        },
    ),
    "anova": Job(
        "Fit and Type II Anova, 250,000 rows with interactions",
        15,
        lambda: with_factors(250_000, 3, "y ~ a * b + x0 * a + x1 + x2", a=4, b=5),
        {
            "linreg": "np.sort(lm(f, d).Anova()['Sum Sq'])",
            "R car": "sort(Anova(lm(f, d))[['Sum Sq']])",
            "statsmodels": "np.sort(sm.stats.anova_lm(smf.ols(f, d).fit(), typ=2)['sum_sq'])",
        },
    ),
    "influence": Job(
        "Fit, Cook's distance and rstudent, 800,000 x 15",
        7,
        lambda: numbers(800_000, 15),
        {
            "linreg": "[(m := lm(f, d)).cooks_distance().max(), m.rstudent().max()]",
            "R lm": "{m <- lm(f, d); c(max(cooks.distance(m)), max(rstudent(m)))}",
        },
    ),
    "hc3": Job(
        "Fit and HC3, 800,000 x 15",
        7,
        lambda: numbers(800_000, 15),
        {
            "linreg": "np.diag(lm(f, d).robust('HC3').vcov())",
            "R sandwich": "diag(vcovHC(lm(f, d), type = 'HC3'))",
            "statsmodels": "smf.ols(f, d).fit(cov_type='HC3').bse ** 2",
            "pyfixest": "pf.feols(f, d, vcov='HC3').se() ** 2",
        },
    ),
    "predict": Job(
        "Fit and prediction intervals, 800,000 x 15",
        10,
        lambda: numbers(800_000, 15),
        {
            "linreg": "lm(f, d).predict(d, interval='prediction')['upr'].head(50)",
            "R lm": "predict(lm(f, d), d, interval = 'prediction')[1:50, 'upr']",
            "statsmodels": "smf.ols(f, d).fit().get_prediction(d).conf_int(obs=True)[:50, 1]",
        },
    ),
}
