"""What users hold: thin classes whose methods call downward."""
