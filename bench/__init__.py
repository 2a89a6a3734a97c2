"""Benchmarks that run lcparse beside a peer. See `python -m bench --help`."""
