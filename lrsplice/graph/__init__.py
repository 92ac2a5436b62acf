"""Splice graphs, and the events that are views of them."""
