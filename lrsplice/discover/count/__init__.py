"""Sharing reads among the isoforms that they fit."""
