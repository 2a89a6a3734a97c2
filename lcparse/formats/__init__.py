"""Text in and out: grammars, trees, corpora and model files."""
