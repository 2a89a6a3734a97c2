"""The PLCG and the PCFG: their forests, their training and their parses."""
