"""`run`, `demo` and `example`: every step that a sample sheet allows."""
