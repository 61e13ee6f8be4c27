"""The chapter 3 lab as the book's R edition, ISLR, has it: R's calls and R's printouts."""

from linreg import anova, coef, confint, lm, load_data, model_matrix, plot, predict, summary, vif

Boston, Carseats = load_data("Boston"), load_data("Carseats")

# One predictor.
simple = lm("medv ~ lstat", data=Boston)
print(summary(simple), coef(simple), confint(simple), sep="\n\n")
print(predict(simple, {"lstat": [5, 10, 15]}, interval="confidence"))
print("The row with the most leverage:", simple.hatvalues().idxmax())
plot(simple).savefig("islr_chapter3.png")

# All of them, and then all but age.
everything = lm("medv ~ .", data=Boston)
print(summary(everything), vif(everything), everything.update("~ . - age"), sep="\n\n")

# An interaction, and three ways to bend the line.
print(summary(lm("medv ~ lstat * age", data=Boston)))
print(anova(simple, lm("medv ~ lstat + I(lstat^2)", data=Boston)))
print(summary(lm("medv ~ poly(lstat, 5)", data=Boston)))
print(summary(lm("medv ~ log(rm)", data=Boston)))

# Factors become dummies by themselves.
print(summary(lm("Sales ~ . + Income:Advertising + Price:Age", data=Carseats)))
print(model_matrix("~ ShelveLoc", Carseats).set_index(Carseats["ShelveLoc"]).drop_duplicates())
