"""Charts over strings, which the PLCG and the PCFG share."""
