"""Linear fits with more than one error: several responses, or the strata of `Error()`."""
