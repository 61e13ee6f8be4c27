"""One whole analysis: a badly read file, a diagnosis, a repair and a table for the report."""

import pandas as pd

from linreg import LinregError, compare, lm, load_data

# Make the mess: the Auto data, with "?" for a few powers and one weight keyed in ten times over.
messy = load_data("Auto").astype({"horsepower": str})
messy.loc[[20, 120, 320], "horsepower"] = "?"
messy.loc[200, "weight"] *= 10
messy.sample(frac=1, random_state=0).to_csv("cars.csv", index=False)

formula = "mpg ~ horsepower + weight + year"
try:
    lm(formula, pd.read_csv("cars.csv"))
except LinregError as error:
    print(error, end="\n\n")

cars = pd.read_csv("cars.csv", na_values=["?"])
first = lm(formula, cars)
print("Rows lost:", first.dropped().sum().to_dict())
print(first.diagnose(), end="\n\n")

# Look at the row that moves the fit most, and mend it.
worst = first.cooks_distance().idxmax()
print(cars.loc[[worst], ["name", "weight", "mpg"]], end="\n\n")
cars.loc[worst, "weight"] //= 10

# The residuals still bend and fan out. Of the simple powers, the log (0) is nearest to Box-Cox.
mended = first.update(data=cars)
print(mended.boxcox(), end="\n\n")
logged = mended.update("log(.) ~ .")
curved = lm("log(mpg) ~ log(horsepower) + log(weight) + year", cars)
final = curved.update("~ . + I((year - 76)^2)")
print(final.diagnose(), end="\n\n")

table = compare(logged, curved, final)
print(table, table.coefficients, sep="\n\n")
table.to_markdown("models.md")
table.coefficients.to_latex("coefficients.tex")
