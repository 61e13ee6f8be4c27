"""The search for the best subsets of columns or terms: `regsubsets` and `bestglm`."""
