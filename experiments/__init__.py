"""Seeded experiments. `python -m experiments --help` lists them."""
