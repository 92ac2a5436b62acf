"""`network`."""
