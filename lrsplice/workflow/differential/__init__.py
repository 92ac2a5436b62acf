"""Comparisons of splicing between samples: `test`, and the check of its reproducibility."""
