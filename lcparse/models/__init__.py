"""The models of sentences: the PLCG, the PCFG, their hidden states, and the chunker."""
