"""Input for the chunker: lines, CoNLL columns, FASTA, and gold segmentations."""
