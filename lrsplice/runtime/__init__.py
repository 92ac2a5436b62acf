"""Errors, progress, whole-or-nothing output and the executor."""
