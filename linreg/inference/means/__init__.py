"""What a fit means: marginal means, their contrasts, and slopes."""
