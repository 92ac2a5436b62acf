"""Fusion transcripts: reads that join two genes, told from chimeras, read-through and paralogues."""
