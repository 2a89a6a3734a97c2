"""The chunk model: sequences as runs of chunks, each from a small PCFG."""
