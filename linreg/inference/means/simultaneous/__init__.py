"""Tests and intervals that hold for a whole family of comparisons at once."""
