"""Options in, one workflow call out."""
