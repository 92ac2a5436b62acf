"""`modules`."""
