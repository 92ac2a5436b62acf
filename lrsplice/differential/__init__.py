"""`test` and `reproducibility`: comparisons of splicing between samples."""
