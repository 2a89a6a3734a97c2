"""Prefix probabilities: reading a sentence from left to right."""
