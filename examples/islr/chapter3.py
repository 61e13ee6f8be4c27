"""The R edition's lab on linear regression (3.6), with R's calls and R's printouts."""

from linreg import anova, coef, confint, lm, load_data, model_matrix, plot, predict, summary, vif

Boston, Carseats = load_data("Boston"), load_data("Carseats")

# 3.6.2 One predictor.
simple = lm("medv ~ lstat", data=Boston)
print(summary(simple), coef(simple), confint(simple), sep="\n\n")
for interval in ["confidence", "prediction"]:
    print(predict(simple, {"lstat": [5, 10, 15]}, interval=interval))
plot(simple, "fit").savefig("line.png")
plot(simple).savefig("residuals.png")
print("The row with the most leverage:", simple.hatvalues().idxmax())  # R counts it as 375

# 3.6.3 Two predictors, all of them, and all but age.
everything = lm("medv ~ .", data=Boston)
print(summary(lm("medv ~ lstat + age", data=Boston)), summary(everything), sep="\n\n")
print(vif(everything), summary(everything.update("~ . - age")), sep="\n\n")

# 3.6.4 An interaction.
print(summary(lm("medv ~ lstat * age", data=Boston)))

# 3.6.5 Three ways to bend the line.
curve = lm("medv ~ lstat + I(lstat^2)", data=Boston)
print(summary(curve), anova(simple, curve), sep="\n\n")
print(summary(lm("medv ~ poly(lstat, 5)", data=Boston)))
print(summary(lm("medv ~ log(rm)", data=Boston)))

# 3.6.6 Factors become dummies by themselves.
print(summary(lm("Sales ~ . + Income:Advertising + Price:Age", data=Carseats)))
print(model_matrix("~ ShelveLoc", Carseats).set_index(Carseats["ShelveLoc"]).drop_duplicates())
