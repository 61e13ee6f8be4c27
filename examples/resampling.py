"""The resampling lab: a validation set, cross-validation and the bootstrap."""

from linreg import lm, load_data

Auto = load_data("Auto")
train = Auto.sample(frac=0.5, random_state=0)
test = Auto.drop(train.index)

print("degree  validation  leave-one-out  10-fold")
for degree in range(1, 6):
    fit = lm("mpg ~ poly(horsepower, degree)", Auto)
    validation = ((test["mpg"] - fit.update(data=train).predict(test)) ** 2).mean()
    print(f"{degree:6} {validation:11.2f} {fit.cv('loo').error:14.2f} {fit.cv(10).error:8.2f}")

# The usual standard errors trust the model. The bootstrap's do not.
line = lm("mpg ~ horsepower", Auto)
print("", line.summary().coefficients, line.boot(1000), sep="\n\n")
