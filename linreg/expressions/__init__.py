"""Compute a formula's expressions on rows: values, names, and the functions that it can call."""
