"""The R edition's lab on classification (4.7)."""

from linreg import glm, knn, lda, lm, load_data, multinom, naive_bayes, qda, set_seed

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

# 4.7.3 Linear discriminant analysis calls the days almost as the logistic regression does.
moves, before = "Direction ~ Lag1 + Lag2", Smarket.query("Year < 2005")
discriminant = lda(moves, before)
print(discriminant, discriminant.confusion(later), sep="\n\n")
down = discriminant.predict(later, type="prob")["Down"]
print(f"Down is likelier on {(down >= 0.5).sum()} days, and over 90% on {(down > 0.9).sum()}.")
discriminant.plot().savefig("scores.png")

# 4.7.4 and 4.7.5 Quadratic discriminant analysis, and naive Bayes.
quadratic, bayes = qda(moves, before), naive_bayes(moves, before)
print(quadratic, quadratic.confusion(later), bayes, bayes.confusion(later), sep="\n\n")
print(bayes.predict(later, type="prob").head())
quadratic.plot().savefig("boundary.png")

# 4.7.6 Nearest neighbours. The stream breaks tied votes as R does.
r = set_seed(1)
for k in [1, 3]:
    print(knn(moves, before, k=k, seed=r).confusion(later))

# Who will buy insurance? Distances need the predictors on one scale.
x = Caravan.drop(columns="Purchase")
scaled, r = ((x - x.mean()) / x.std()).assign(Purchase=Caravan["Purchase"]), set_seed(1)
for k in [1, 3, 5]:
    print(knn("Purchase ~ .", scaled[1000:], k=k, seed=r).confusion(scaled[:1000]))

# Few buy, so a logistic regression finds more of them with a lower threshold.
# Some rare products have no buyers at all, and the fit warns of that separation.
buyers = glm("Purchase ~ .", Caravan[1000:], family="binomial")
for threshold in [0.5, 0.25]:
    print(buyers.confusion(Caravan[:1000], threshold=threshold))

# 4.3.5 has no lab. With more than two classes, the logistic regression is multinomial.
weather = multinom("weathersit ~ hum + temp", Bikeshare, subset="weathersit != 'heavy rain/snow'")
print(weather.summary(), weather.confusion(), sep="\n\n")

# 4.7.7 Counts of riders. Sum coding measures each month and hour against the average one.
formula = "bikers ~ mnth + hr + workingday + temp + weathersit"
coding = {"mnth": "sum", "hr": "sum"}
linear = lm(formula, Bikeshare, contrasts=coding)
poisson = glm(formula, Bikeshare, family="poisson", contrasts=coding)
print(lm(formula, Bikeshare).summary(), linear.summary(), poisson.summary(), sep="\n\n")
print(f"The linear model predicts a negative count in {(linear.fitted() < 0).mean():.1%} of hours.")
poisson.plot("terms", ["mnth", "hr"]).savefig("riders.png")
