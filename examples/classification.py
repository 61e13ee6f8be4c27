"""The regression parts of the classification lab: logistic and Poisson models."""

import pandas as pd

from linreg import glm, lm, load_data

Smarket, Bikeshare = load_data("Smarket"), load_data("Bikeshare")

market = glm("Direction ~ . - Year - Today", Smarket, family="binomial")
print(market.summary())

# Train on the years before 2005, and call each day of 2005.
early = market.update("~ Lag1 + Lag2", subset="Year < 2005")
later = Smarket.query("Year == 2005")
calls = (early.predict(later, type="response") > 0.5).map({True: "Up", False: "Down"})
print(pd.crosstab(calls.rename("called"), later["Direction"]))
print(f"Right on {(calls == later['Direction']).mean():.1%} of the days.\n")

# Counts of riders. Sum coding measures each month and hour against the average one.
formula = "bikers ~ mnth + hr + workingday + temp + weathersit"
coding = {"mnth": "sum", "hr": "sum"}
linear = lm(formula, Bikeshare, contrasts=coding)
poisson = glm(formula, Bikeshare, family="poisson", contrasts=coding)
print(f"The linear model predicts a negative count in {(linear.fitted() < 0).mean():.1%} of hours.")
print(poisson.coef().filter(regex="workingday|temp|weathersit").round(3))
print(poisson.diagnose())
