"""Formats that we only write, for other tools to read."""
