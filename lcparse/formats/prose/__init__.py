"""Ordinary text: splitting it into sentences and tokens."""
