"""`motifs`: sequence motifs and binding sites around regulated exons."""
