"""The Python edition's lab on multiple testing (13.6), with the random numbers of its version 1.

The book permutes each of 100 genes 10,000 times. To do so too, pass 10000 as an argument.
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from linreg import TukeyHSD, aov, load_data, p_adjust, t_test


def p_values(columns):
    return pd.DataFrame(columns).apply(lambda x: t_test("x ~ 1", {"x": x}).p_value)


# A hundred tests, of which the first fifty have something to find.
rng, real = np.random.default_rng(12), np.arange(100) < 50
for signal in [0.5, 1]:
    p = p_values(rng.standard_normal((10, 100)) + signal * real)
    print(f"The first p-value: {p[0]:.7f}")
    print(pd.crosstab(p <= 0.05, ~real, rownames=["Reject"], colnames=["H0"]))

# The family-wise error rate of five fund managers. `p_adjust` stands for `multipletests`.
Fund = load_data("Fund")
p = p_values(Fund)
print(pd.DataFrame({method: p_adjust(p.head(5), method) for method in ["none", "bonf", "holm"]}))

# The best and the worst differ, but not once we allow for having picked them.
print(f"Paired: {t_test('I(Manager1 - Manager2) ~ 1', Fund).p_value:.8f}")
returns = Fund.iloc[:, :5].melt(var_name="manager", value_name="returns")
tukey = TukeyHSD(aov("returns ~ manager", returns))
print(tukey)
tukey.plot().savefig("tukey.png")

# The false discovery rate of all 2,000.
for method in ["fdr_bh", "bonf"]:
    print(f"Discoveries by {method}: {(p_adjust(p, method) <= 0.1).sum()}")

# Gene 11 in two kinds of tumour, by theory and by permutation. The book calls it G0011.
Khan = load_data("Khan").query("y in (2, 4)").sort_values("y", kind="stable")
print(t_test("V11 ~ y", Khan, var_equal=True))


def sizes_of_t(gene, times):
    """The gene's own, and those of its permutations, each of which shuffles the one before."""
    rows = [Khan[f"V{gene}"].to_numpy()]
    for _ in range(times):
        rows.append(rng.permutation(rows[-1]))
    t = np.abs(ttest_ind(*np.hsplit(np.array(rows), [29]), axis=1).statistic)
    return t[0], t[1:]


observed, null = sizes_of_t(11, 10000)
print(f"By permutation: {np.mean(null >= observed):.4f}")

# The false discovery rate of 100 genes, with each one's |t| in turn as the cut.
genes, times = rng.choice(2308, 100, replace=False) + 1, int(sys.argv[1]) if sys.argv[1:] else 100
observed, null = map(np.array, zip(*(sizes_of_t(gene, times) for gene in genes), strict=True))
rates = np.array([(null >= cut).sum() / times / (observed >= cut).sum() for cut in observed])
for rate in [0.1, 0.2]:
    print(f"Genes at FDR {rate}:", *sorted(genes[observed >= observed[rates < rate].min()]))
