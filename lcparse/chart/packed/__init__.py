"""The search that builds a packed forest for a sentence."""
