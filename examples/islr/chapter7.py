"""The R edition's lab on non-linear models (7.8)."""

import pandas as pd

from linreg import anova, gam, glm, lm, load_data, loess, smooth_spline

Wage = load_data("Wage")

# 7.8.1 A quartic in age. Orthogonal and raw powers give other coefficients, but one curve.
quartic, raw = lm("wage ~ poly(age, 4)", Wage), lm("wage ~ poly(age, 4, raw = TRUE)", Wage)
print(quartic.summary().coefficients, raw.summary().coefficients, sep="\n\n")
print(lm("wage ~ cbind(age, age^2, age^3, age^4)", Wage).coef())
quartic.plot("fit").savefig("quartic.png")

# Which degree is enough, without education and with it?
print(anova(*(lm(f"wage ~ poly(age, {degree})", Wage) for degree in range(1, 6))))
print(anova(*(lm(f"wage ~ education + poly(age, {degree})", Wage) for degree in range(1, 4))))

# The chance of a very high wage. The interval is made on the logit scale, so it stays in (0, 1).
high = glm("I(wage > 250) ~ poly(age, 4)", Wage, family="binomial")
print(high.predict({"age": [30, 45, 60]}, type="response", interval="confidence"))
high.plot("fit").savefig("high_earners.png")

# A step function.
print(lm("wage ~ cut(age, 4)", Wage).summary().coefficients)

# 7.8.2 Splines, with knots that are chosen or that stand at quantiles.
lm("wage ~ bs(age, knots = c(25, 40, 60))", Wage).plot("fit").savefig("cubic_spline.png")
print(lm("wage ~ bs(age, df = 6)", Wage).knots())
lm("wage ~ ns(age, df = 4)", Wage).plot("fit").savefig("natural_spline.png")

# Smoothing splines, with 16 degrees of freedom and with those that cross-validation chooses.
smooth_spline("wage ~ age", Wage, df=16).plot().savefig("smoothing_spline.png")
print(smooth_spline("wage ~ age", Wage, cv=True))

# Local regression, in which each neighbourhood has a fifth of the rows, or half.
for span in (0.2, 0.5):
    local = loess("wage ~ age", Wage, span=span)
    print(local.predict({"age": [20, 42, 75]}, se_fit=True))
local.plot().savefig("local_regression.png")

# 7.8.3 An additive model of natural splines is still least squares.
natural = lm("wage ~ ns(year, 4) + ns(age, 5) + education", Wage)
natural.plot("terms").savefig("additive.png")

# One of smoothing splines is backfitted. Should year be left out, be a line, or be a curve?
smooth = gam("wage ~ s(year, 4) + s(age, 5) + education", Wage)
smooth.plot("terms", residuals=False).savefig("smooth_terms.png")
without = gam("wage ~ s(age, 5) + education", Wage)
linear = gam("wage ~ year + s(age, 5) + education", Wage)
print(anova(without, linear, smooth, test="F"))
print(smooth.summary())
print(linear.predict(Wage).head())

# Local regression as a term, in one variable and in two.
local = gam("wage ~ s(year, df = 4) + lo(age, span = 0.7) + education", Wage)
local.plot("terms", residuals=False).savefig("local_terms.png")
surface = gam("wage ~ lo(year, age, span = 0.5) + education", Wage)
surface.plot("terms").savefig("local_surface.png")

# No one who did not finish high school is a high earner, so that level has no finite estimate.
print(pd.crosstab(Wage["education"], Wage["wage"] > 250))
high = gam(
    "I(wage > 250) ~ year + s(age, df = 5) + education",
    Wage,
    family="binomial",
    subset="education != '1. < HS Grad'",
)
high.plot("terms").savefig("high_earner_terms.png")
