"""Choose among models, and measure how well they predict."""
