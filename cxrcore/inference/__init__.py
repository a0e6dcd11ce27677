"""Model bundles, and answers from them."""
