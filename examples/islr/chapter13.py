"""The R edition's lab on multiple testing (13.6), with R's random numbers.

The book permutes each of 100 genes 10,000 times. To do so too, pass 10000 as an argument.
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from linreg import TukeyHSD, aov, load_data, p_adjust, set_seed, t_test


def p_values(columns):
    return pd.DataFrame(columns).apply(lambda x: t_test("x ~ 1", {"x": x}).p_value)


# 13.6.1 A hundred tests, of which the first fifty have something to find. R fills by column.
r, real = set_seed(6), np.arange(100) < 50
for signal in [0.5, 1]:
    x = r.rnorm(1000).reshape(100, 10).T + signal * real
    print(t_test("x ~ 1", {"x": x[:, 0]}))
    print(pd.crosstab(p_values(x) <= 0.05, ~real, rownames=["Reject"], colnames=["H0"]))

# 13.6.2 The family-wise error rate of five fund managers.
Fund = load_data("Fund")
five = Fund.iloc[:, :5]
print(t_test("Manager1 ~ 1", five))
for method in ["bonferroni", "holm"]:
    print(f"{method}:", *(f"{p:.8f}" for p in p_adjust(p_values(five), method)))

# The best and the worst differ, but not once we allow for having picked them.
print(t_test("I(Manager1 - Manager2) ~ 1", five))
tukey = TukeyHSD(aov("returns ~ manager", five.melt(var_name="manager", value_name="returns")))
print(tukey)
tukey.plot().savefig("tukey.png")

# 13.6.3 The false discovery rate of all 2,000.
p = p_values(Fund)
for method in ["BH", "bonferroni"]:
    print(f"Discoveries by {method}: {(p_adjust(p, method) <= 0.1).sum()}")

# 13.6.4 Gene 11 in two kinds of tumour, by theory and by permutation.
Khan = load_data("Khan").query("y in (2, 4)").sort_values("y", kind="stable")
print(t_test("V11 ~ y", Khan, var_equal=True))


def sizes_of_t(gene, r, times):
    """The gene's own, and those of its permutations. SciPy does thousands of tests in one call."""
    x = Khan[f"V{gene}"].to_numpy()[[range(54), *(r.sample(54) for _ in range(times))]]
    t = np.abs(ttest_ind(x[:, :29], x[:, 29:], axis=1).statistic)
    return t[0], t[1:]


observed, null = sizes_of_t(11, set_seed(1), 10000)
print(f"By permutation: {np.mean(null >= observed):.4f}")

# The false discovery rate of 100 genes, with each one's |t| in turn as the cut.
r, times = set_seed(1), int(sys.argv[1]) if sys.argv[1:] else 100
genes = r.sample(2308, 100) + 1
observed, null = map(np.array, zip(*(sizes_of_t(gene, r, times) for gene in genes), strict=True))
rates = np.array([(null >= cut).sum() / times / (observed >= cut).sum() for cut in observed])
for rate in [0.1, 0.2]:
    print(f"Genes at FDR {rate}:", *sorted(genes[observed >= observed[rates <= rate].min()]))
