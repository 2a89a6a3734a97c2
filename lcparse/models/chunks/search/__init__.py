"""Structural EM: the search for a chunk model's rules."""
