"""The values that an argument takes, so that an editor offers them and a type checker checks."""

from typing import Literal

Covariance = Literal["HC0", "HC1", "HC2", "HC3", "HAC"]
Interval = Literal["confidence", "prediction"]
FamilyName = Literal[
    "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson"
]
Ddf = Literal["Satterthwaite", "Kenward-Roger"]
