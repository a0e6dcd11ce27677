"""Cross-validation, its audit and its report."""
