"""Grammar files: NLTK's notation, weighted rules, and BitPar's grammar and lexicon."""
