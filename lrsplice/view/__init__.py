"""Plots, the report and the server."""
