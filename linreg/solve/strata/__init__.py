"""Sums of squares and products, within the strata that groups of rows divide the data into."""
