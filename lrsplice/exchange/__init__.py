"""`import` and `export`: other tools' results, and files for other tools."""
