"""Read rows into model frames: those to fit, whole or in chunks, and new ones to predict."""
