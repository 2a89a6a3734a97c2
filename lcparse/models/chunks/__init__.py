"""The chunk model (Silvescu & Honavar): a sequence is a run of chunks, each from a small PCFG.

The PCFG that yields a chunk is a *generator*, and is drawn from a mixture. To read the code, start
with `structure` (the rules and their switches), then `chart` (the forest of a sequence), `model`
and `training`. The package `search` learns the rules.
"""
