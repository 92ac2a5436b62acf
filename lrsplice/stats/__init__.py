"""The design builder, and one module per model. Arrays go in and arrays come out."""
