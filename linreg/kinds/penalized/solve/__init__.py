"""Elastic net paths on glmnet's scale, solved exactly by linear algebra on a working set."""
