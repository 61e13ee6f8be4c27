"""Simulate the slope's sampling distribution, and count how often its interval covers the truth."""

import numpy as np

from linreg import lm

SLOPE, SAMPLES = 3.0, 1000
random = np.random.default_rng(0)
x = np.linspace(-2, 2, 60)


def simulate(noise):
    """For each sample: the slope, its standard error, and whether each interval covers."""
    for _ in range(SAMPLES):
        fit = lm("y ~ x", {"x": x, "y": 2 + SLOPE * x + random.normal(0, noise, len(x))})
        intervals = [model.confint().loc["x"] for model in (fit, fit.robust("HC3"))]
        estimate, error = fit.summary().coefficients.to_numpy()[1, :2]
        yield estimate, error, *(low < SLOPE < high for low, high in intervals)


for title, noise in [("Equal variances", 2.0), ("Variance that grows outward", x**2)]:
    slopes, errors, usual, robust = np.array(list(simulate(noise))).T
    print(title)
    print(f"  slope: mean {slopes.mean():.3f}, standard deviation {slopes.std():.3f}")
    print(f"  mean standard error: {errors.mean():.3f}")
    print(f"  95% intervals that cover: usual {usual.mean():.1%}, HC3 {robust.mean():.1%}")
