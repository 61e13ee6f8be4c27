"""Censored times: Cox regression, Kaplan-Meier curves and the log-rank test."""
