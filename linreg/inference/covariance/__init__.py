"""The parts of a sandwich covariance: scores, clusters, time order, and what it identifies."""
