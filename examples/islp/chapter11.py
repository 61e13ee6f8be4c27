"""The Python edition's lab on survival analysis (11.8)."""

import numpy as np
import pandas as pd

from linreg import coxph, load_data, model_matrix, survdiff, survfit

# Survival with a brain tumour: of all the patients, and by sex.
BrainCancer = load_data("BrainCancer")
survfit("Surv(time, status) ~ 1", BrainCancer).plot(xlabel="Months").savefig("brain_cancer.png")
survfit("Surv(time, status) ~ sex", BrainCancer).plot(xlabel="Months").savefig("by_sex.png")
print(survdiff("Surv(time, status) ~ sex", BrainCancer))
by_sex = coxph("Surv(time, status) ~ sex", BrainCancer)
print(by_sex.tidy(), by_sex.summary().logtest, sep="\n")

# All the predictors. This edition has the diagnoses in alphabetical order.
cleaned = BrainCancer.dropna().astype({"diagnosis": str})
full = coxph("Surv(time, status) ~ .", cleaned)
print(full.tidy())
diagnoses = cleaned["diagnosis"].unique()
typical = {"sex": "Female", "loc": "Supratentorial", "stereo": "SRT", "diagnosis": diagnoses}
curves = full.survfit(pd.DataFrame(typical, diagnoses).assign(**cleaned[["ki", "gtv"]].mean()))
print(curves.summary(times=[1, 80]))
curves.plot(conf_int=False, xlabel="Months").savefig("by_diagnosis.png")

# Positive results are published sooner, but that shows only beside the other predictors.
Publication = load_data("Publication")
survfit("Surv(time, status) ~ posres", Publication).plot(xlabel="Months").savefig("published.png")
print(coxph("Surv(time, status) ~ posres", Publication).tidy())
print(coxph("Surv(time, status) ~ . - mech", Publication).tidy())

# Simulated waits at a call centre, whose cumulative hazard is 1e-5 t^2 / 2.
random, n = np.random.default_rng(10), 2000
choices = {"Operators": range(5, 16), "Center": list("ABC"), "Time": ["Morn.", "After.", "Even."]}
calls = pd.DataFrame({name: random.choice(values, n) for name, values in choices.items()})
risk = np.exp(model_matrix("~ .", calls) @ [0, 0.04, -0.3, 0, 0.2, -0.2])
calls["wait"] = np.minimum(1000, np.sqrt(-2e5 * np.log(random.uniform(size=n)) / risk))
calls["failed"] = random.choice([1, 0], n, p=[0.9, 0.1])
for name in ("Center", "Time"):
    formula = f"Surv(wait, failed) ~ {name}"
    survfit(formula, calls).plot(xlabel="Seconds").savefig(f"{name}.png")
    print(survdiff(formula, calls), coxph(formula, calls).summary().logtest, sep="\n")
print(coxph("Surv(wait, failed) ~ .", calls).tidy())
