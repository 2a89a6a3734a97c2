"""Scores for models and for their output."""
