"""`run`: every step that a sample sheet allows."""
