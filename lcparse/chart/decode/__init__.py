"""From charts to trees: the best, the k best, samples and span posteriors."""
