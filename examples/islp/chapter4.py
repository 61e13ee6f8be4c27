"""The regression parts of the Python edition's lab on classification (4.7)."""

from linreg import glm, lm, load_data, summarize

Smarket, Bikeshare = load_data("Smarket"), load_data("Bikeshare")

# Logistic regression, and a test on the year that the fit has not seen.
market = glm("Direction ~ . - Year - Today", Smarket, family="binomial")
print(summarize(market))
later = Smarket.query("Year == 2005")
early = market.update("~ Lag1 + Lag2", subset="Year < 2005")
print(early.confusion(later))

# Linear and Poisson models of the riders. Under sum coding, the months' effects add up to zero.
formula = "bikers ~ mnth + hr + workingday + temp + weathersit"
coding = {"mnth": "sum", "hr": "sum"}
linear = lm(formula, Bikeshare, contrasts=coding)
print(summarize(linear))
print(f"December: {-linear.coef().filter(like='mnth').sum():.4f}")
print(summarize(glm(formula, Bikeshare, family="poisson", contrasts=coding)))
