"""The results of other tools, each read into one record. Coordinates become 0-based and half-open here."""
