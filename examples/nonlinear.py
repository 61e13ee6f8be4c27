"""The lab on non-linear terms: polynomials, step functions and splines."""

from linreg import anova, compare, glm, lm, load_data

Wage = load_data("Wage")

print(anova(*(lm(f"wage ~ poly(age, {degree})", Wage) for degree in range(1, 6))))

curves = {
    "quartic": lm("wage ~ poly(age, 4)", Wage),
    "steps": lm("wage ~ cut(age, 4)", Wage),
    "cubic spline": lm("wage ~ bs(age, knots = c(25, 40, 60))", Wage),
    "natural spline": lm("wage ~ ns(age, df = 4)", Wage),
}
print("", compare(**curves), sep="\n")

# The chance of a very high wage. The interval is made on the logit scale, so it stays in (0, 1).
high = glm("I(wage > 250) ~ poly(age, 4)", Wage, family="binomial")
print("", high.predict({"age": [30, 45, 60]}, type="response", interval="confidence"), sep="\n")

additive = lm("wage ~ ns(year, 4) + ns(age, 5) + education", Wage)
print("", additive.Anova(), sep="\n")
additive.plot("fit", "age", by="education").savefig("nonlinear.png")
