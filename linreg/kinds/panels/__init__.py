"""Panels and instruments: `feols` and `ivreg`."""
