"""All plotting. `pictures` works out what to show of a fit, and `drawing` draws arrays."""
