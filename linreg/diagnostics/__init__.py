"""Check the assumptions of a fit."""
