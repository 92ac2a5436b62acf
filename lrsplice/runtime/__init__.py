"""Errors, progress, safe and resumable output, and the executor."""
