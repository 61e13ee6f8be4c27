"""The regression parts of the Python edition's lab on non-linear models (7.8)."""

import pandas as pd

from linreg import anova_lm, glm, lm, load_data, summarize

Wage = load_data("Wage")

# Polynomials, for the wage and for the chance that it is very high.
print(summarize(lm("wage ~ poly(age, degree=4)", Wage)))
print(anova_lm(*(lm(f"wage ~ poly(age, degree={degree})", Wage) for degree in range(1, 6))))
print(summarize(glm("I(wage > 250) ~ poly(age, degree=4)", Wage, family="binomial")))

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
