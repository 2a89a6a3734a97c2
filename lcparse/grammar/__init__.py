"""The interned grammar, its analysis, and treebank transforms."""
