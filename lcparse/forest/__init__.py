"""Switches, the Forest interface, and packed forests. Nothing here knows of words."""
