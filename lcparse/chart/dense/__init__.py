"""Dense charts: CKY over rows of numbers, with no stored edges."""
