"""`discover`: from aligned long reads to isoforms and their counts."""
