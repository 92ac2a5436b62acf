"""Spliced alignment of long reads."""
