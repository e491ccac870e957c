"""Plain NumPy that several methods share."""
