"""The regression parts of the R edition's lab on non-linear models (7.8)."""

from linreg import anova, glm, lm, load_data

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

# 7.8.3 An additive model of natural splines is still least squares.
additive = lm("wage ~ ns(year, 4) + ns(age, 5) + education", Wage)
print(
    anova(
        additive.update("~ . - ns(year, 4)"), additive.update("~ . - ns(year, 4) + year"), additive
    )
)
additive.plot("terms").savefig("additive.png")
