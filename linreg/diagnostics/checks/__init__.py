"""The checks of `diagnose`. Each turns a statistic into a verdict and a next step."""
