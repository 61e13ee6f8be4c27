"""Several fits side by side, for a paper."""
