"""`motifs`: splice sites, sequence motifs and binding sites around regulated events."""
