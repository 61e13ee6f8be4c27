"""The regression parts of the R edition's lab on classification (4.7)."""

from linreg import glm, lm, load_data

Smarket, Caravan, Bikeshare = map(load_data, ["Smarket", "Caravan", "Bikeshare"])


# 4.7.2 Do the last five days tell which way the market will go?
market = glm("Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume", Smarket, family="binomial")
print(market.summary(), market.predict(type="response").head(10), sep="\n\n")
print(market.confusion())

# A fair test trains on the years before 2005, and calls each day of 2005.
early, later = market.update(subset="Year < 2005"), Smarket.query("Year == 2005")
print(early.confusion(later))
two_lags = early.update("~ Lag1 + Lag2")
print(two_lags.confusion(later))
print(two_lags.predict({"Lag1": [1.2, 1.5], "Lag2": [1.1, -0.8]}, type="response"))

# 4.7.6 Who will buy insurance? Few do, so a lower threshold finds more of them.
# Some rare products have no buyers at all, and the fit warns of that separation.
buyers = glm("Purchase ~ .", Caravan[1000:], family="binomial")
for threshold in [0.5, 0.25]:
    print(buyers.confusion(Caravan[:1000], threshold=threshold))

# 4.7.7 Counts of riders. Sum coding measures each month and hour against the average one.
formula = "bikers ~ mnth + hr + workingday + temp + weathersit"
coding = {"mnth": "sum", "hr": "sum"}
linear = lm(formula, Bikeshare, contrasts=coding)
poisson = glm(formula, Bikeshare, family="poisson", contrasts=coding)
print(lm(formula, Bikeshare).summary(), linear.summary(), poisson.summary(), sep="\n\n")
print(f"The linear model predicts a negative count in {(linear.fitted() < 0).mean():.1%} of hours.")
poisson.plot("terms", ["mnth", "hr"]).savefig("riders.png")
