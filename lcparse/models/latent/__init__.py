"""Hidden states: each symbol of a PLCG or a PCFG split into states that EM learns."""
