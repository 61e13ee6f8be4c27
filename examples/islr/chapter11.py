"""The R edition's lab on survival analysis (11.8)."""

import numpy as np
import pandas as pd

from linreg import coxph, load_data, model_matrix, set_seed, survdiff, survfit

# 11.8.1 Survival with a brain tumour: of all the patients, and by sex.
BrainCancer = load_data("BrainCancer")
survfit("Surv(time, status) ~ 1", BrainCancer).plot(xlabel="Months").savefig("brain_cancer.png")
survfit("Surv(time, status) ~ sex", BrainCancer).plot(xlabel="Months").savefig("by_sex.png")
print(survdiff("Surv(time, status) ~ sex", BrainCancer))
print(coxph("Surv(time, status) ~ sex", BrainCancer).summary())

# All the predictors, and a curve for each diagnosis with the others held at typical values.
full = coxph("Surv(time, status) ~ .", BrainCancer)
print(full)
diagnoses = BrainCancer["diagnosis"].cat.categories
typical = {"sex": "Female", "loc": "Supratentorial", "stereo": "SRT", "diagnosis": diagnoses}
patients = pd.DataFrame(typical, diagnoses).assign(**BrainCancer[["ki", "gtv"]].mean())
full.survfit(patients).plot(conf_int=False, xlabel="Months").savefig("by_diagnosis.png")

# 11.8.2 Positive results are published sooner, but that shows only beside the other predictors.
Publication = load_data("Publication")
survfit("Surv(time, status) ~ posres", Publication).plot(xlabel="Months").savefig("published.png")
print(coxph("Surv(time, status) ~ posres", Publication))
print(survdiff("Surv(time, status) ~ posres", Publication))
print(coxph("Surv(time, status) ~ . - mech", Publication))

# 11.8.3 Simulated waits at a call centre, under a hazard that grows in proportion to the time.
r, n = set_seed(4), 2000
choices = {"Operators": range(5, 16), "Center": list("ABC"), "Time": ["Morn.", "After.", "Even."]}
calls = pd.DataFrame({name: r.sample(values, n, True) for name, values in choices.items()})
risk = np.exp(model_matrix("~ .", calls) @ [0, 0.04, -0.3, 0, 0.2, -0.2])
baseline = np.cumsum(1e-5 * np.arange(1, 1001))
calls["y"] = np.minimum(1000, 1 + baseline.searchsorted(-np.log(r.runif(n)) / risk))
# The book's simulator makes two more draws for each call before it censors a tenth of them.
calls["failed"] = (r.runif(3 * n)[2 * n :] >= 0.1) | (calls["y"] == 1000)
for name in ("Center", "Time"):
    survfit(f"Surv(y, failed) ~ {name}", calls).plot(xlabel="Seconds").savefig(f"{name}.png")
    print(survdiff(f"Surv(y, failed) ~ {name}", calls))
print(coxph("Surv(y, failed) ~ .", calls))
