"""The Python edition's lab on non-linear models (7.8)."""

import pandas as pd

from linreg import anova, anova_lm, gam, glm, lm, load_data, loess, smooth_spline, summarize

Wage = load_data("Wage")

# Polynomials, for the wage and for the chance that it is very high.
print(summarize(lm("wage ~ poly(age, degree=4)", Wage)))
print(anova_lm(*(lm(f"wage ~ poly(age, degree={degree})", Wage) for degree in range(1, 6))))
# The book's last digits need a smaller epsilon than R's.
print(summarize(glm("I(wage > 250) ~ poly(age, degree=4)", Wage, family="binomial", epsilon=1e-14)))

# A mean for each quarter of the ages.
print(summarize(lm("wage ~ 0 + quarter", Wage.assign(quarter=pd.qcut(Wage["age"], 4)))))

# Splines. Those of degree 0 are steps again, though a row on a knot now goes to the right.
print(summarize(lm("wage ~ bs(age, knots=[25, 40, 60])", Wage)))
print(lm("wage ~ bs(age, df=6)", Wage).knots())
print(summarize(lm("wage ~ bs(age, df=3, degree=0)", Wage)))
print(summarize(lm("wage ~ ns(age, df=5)", Wage)))

# An additive model of natural splines.
additive = lm("wage ~ ns(age, df=4) + ns(year, df=5) + education", Wage)
additive.plot("terms").savefig("additive.png")

# Smoothing splines. The book uses pygam's P-splines, so its figures differ a little from these.
for df in (2, 4, 5, 9, 16):
    print(df, smooth_spline("wage ~ age", Wage, df=df).predict({"age": [20, 42, 75]}).tolist())
smooth_spline("wage ~ age", Wage).plot().savefig("smoothing_spline.png")

# An additive model of them. Should year be left out, be a line, or be a curve? And age?
full = gam("wage ~ s(age, 4) + s(year, 4) + education", Wage)
full.plot("terms", residuals=False).savefig("smooth_terms.png")
for name in ("year", "age"):
    without = full.update(f"~ . - s({name}, 4)")
    print(anova(without, without.update(f"~ . + {name}"), full))
print(full.summary())
print(full.predict(Wage).head())

# With no df, each term chooses its own smoothness. Year has only seven values.
print(gam("wage ~ s(age) + s(year, k=7) + education", Wage).summary())

# No one who did not finish high school is a high earner, so that level has no finite estimate.
print(pd.crosstab(Wage["wage"] > 250, Wage["education"]))
schooled = Wage[Wage["education"] != "1. < HS Grad"]
high = gam("I(wage > 250) ~ s(age, 4) + year + education", schooled, family="binomial")
high.plot("terms").savefig("high_earner_terms.png")

# Local linear regression, in which each neighbourhood has a fifth of the rows, or half.
for span in (0.2, 0.5):
    loess("wage ~ age", Wage, span=span, degree=1).plot().savefig(f"local_{span}.png")
