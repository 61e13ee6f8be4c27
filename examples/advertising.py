"""Chapter 3's seven questions about the Advertising data: python advertising.py PATH

The file does not come with linreg. It is at https://www.statlearning.com/s/Advertising.csv.
"""

import argparse
from pathlib import Path

import pandas as pd

from linreg import anova, lm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", type=Path)
if not (path := parser.parse_args().path).is_file():
    parser.error(f"there is no file {path}")
Advertising = pd.read_csv(path)

media = lm("sales ~ TV + radio + newspaper", Advertising)
summary = media.summary()

print("1. Is advertising related to sales?")
print(f"F = {summary.fstatistic.value:.1f}, p = {summary.p_value:.2g}")

print("\n2. How strongly?")
share = media.sigma / Advertising["sales"].mean()
print(f"R-squared = {media.r_squared:.4f}; RSE = {media.sigma:.3f}, {share:.0%} of mean sales")

print("\n3. Which media matter?")
print(summary.coefficients)

print("\n4. How large is each effect, and does collinearity blur it?")
print(media.confint(), media.vif(), sep="\n\n")
print("\nTV alone:", lm("sales ~ TV", Advertising).confint(), sep="\n")

print("\n5. How well can sales be predicted, at 100 on TV and 20 on radio?")
additive = media.update("~ . - newspaper")
for interval in ["confidence", "prediction"]:
    print(interval, additive.predict({"TV": 100, "radio": 20}, interval=interval), sep="\n")

print("\n6. Is the relationship linear?")
print(additive.reset_test())

print("\n7. Do the media work better together?")
synergy = lm("sales ~ TV * radio", Advertising)
print(anova(additive, synergy))
print(f"R-squared rises from {additive.r_squared:.3f} to {synergy.r_squared:.3f}.")
