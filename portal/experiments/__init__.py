"""Cross-validation from the browser: launching, folds as jobs, dashboards and comparisons."""
