"""The chapter 3 lab in the layout of the book's Python edition, ISLP."""

from linreg import anova_lm, lm, load_data, summarize

Boston, Carseats = load_data("Boston"), load_data("Carseats")


def show(title, result):
    print(f"{title}\n{result!r}\n")


for formula in [
    "medv ~ lstat",
    "medv ~ lstat + age",
    "medv ~ lstat * age",
    "medv ~ poly(lstat, degree=2) + age",
]:
    show(formula, summarize(lm(formula, Boston)))

line = lm("medv ~ lstat + age", Boston)
curve = lm("medv ~ poly(lstat, degree=2) + age", Boston)
show("Is the curve worth its extra term?", anova_lm(line, curve))

simple, new = lm("medv ~ lstat", Boston), {"lstat": [5, 10, 15]}
for interval in ["confidence", "prediction"]:
    bounds = simple.predict(new, interval=interval)[["lwr", "upr"]]
    show(f"95% {interval} intervals at lstat = 5, 10 and 15", bounds.to_numpy())

show("Variance inflation with every predictor", lm("medv ~ .", Boston).vif().to_frame("vif"))

formula = "Sales ~ . + Income:Advertising + Price:Age"
show(formula, summarize(lm(formula, Carseats)))
