"""`pathways`: pathways that are rich in spliced genes, and pathway activity against PSI."""
