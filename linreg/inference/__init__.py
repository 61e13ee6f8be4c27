"""Standard errors, tests, intervals and predictions from a fit."""
