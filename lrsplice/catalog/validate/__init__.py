"""`validate`: a catalog's junctions and isoforms against short reads."""
