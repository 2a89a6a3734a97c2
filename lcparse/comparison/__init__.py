"""A fair comparison of grammars with n-grams."""
