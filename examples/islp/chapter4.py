"""The Python edition's lab on classification (4.7)."""

from sklearn.model_selection import train_test_split

from linreg import glm, knn, lda, lm, load_data, multinom, naive_bayes, qda, summarize

Smarket, Caravan, Bikeshare = map(load_data, ["Smarket", "Caravan", "Bikeshare"])

# Logistic regression, and a test on the year that the fit has not seen.
# The book's last digits need a smaller epsilon than R's.
market = glm("Direction ~ . - Year - Today", Smarket, family="binomial", epsilon=1e-14)
print(summarize(market))
later = Smarket.query("Year == 2005")
early = market.update("~ Lag1 + Lag2", subset="Year < 2005")
print(early.confusion(later))

# Discriminant analysis, and naive Bayes with scikit-learn's variances, which divide by n.
moves, before = "Direction ~ Lag1 + Lag2", Smarket.query("Year < 2005")
quadratic = qda(moves, before)
for fit in [lda(moves, before), quadratic, naive_bayes(moves, before, ddof=0)]:
    print(fit, fit.confusion(later), sep="\n\n")
print(quadratic.covariances()["Down"])

# Nearest neighbours. All the rows that tie with the k-th vote, where scikit-learn takes exactly k,
# so the counts of insurance buyers differ a little from the book's.
print(knn(moves, before, k=1).confusion(later))
x = Caravan.drop(columns="Purchase")
scaled = ((x - x.mean()) / x.std()).assign(Purchase=Caravan["Purchase"])
train, test = train_test_split(scaled, test_size=1000, random_state=0)
for k in range(1, 6):
    called = knn("Purchase ~ .", train, k=k).confusion(test).loc["Yes"]
    print(f"K={k}: {called.sum()} are predicted to buy, and {called['Yes']} of them do.")
print(glm("Purchase ~ .", train, family="binomial").confusion(test, threshold=0.25))

# With more than two classes, the logistic regression is multinomial.
weather = multinom("weathersit ~ hum + temp", Bikeshare, subset="weathersit != 'heavy rain/snow'")
print(weather.summary(), weather.confusion(), sep="\n\n")

# Linear and Poisson models of the riders. Under sum coding, the months' effects add up to zero.
formula = "bikers ~ mnth + hr + workingday + temp + weathersit"
coding = {"mnth": "sum", "hr": "sum"}
linear = lm(formula, Bikeshare, contrasts=coding)
print(summarize(linear))
print(f"December: {-linear.coef().filter(like='mnth').sum():.4f}")
print(summarize(glm(formula, Bikeshare, family="poisson", contrasts=coding)))
