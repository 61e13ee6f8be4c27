"""What the predictors do: averages over rows, terms one by one, and functions of coefficients."""
