"""What a formula can compute. `catalogue` gives each function its name."""
