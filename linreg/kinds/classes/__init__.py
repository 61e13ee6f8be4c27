"""Models of a response that is one of several classes."""
