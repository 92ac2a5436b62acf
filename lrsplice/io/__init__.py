"""The file formats that several features share. A format that one feature reads lives with that feature."""
