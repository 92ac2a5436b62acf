"""Spliced alignment of long reads.

`samples` keeps a BAM for each sample, and `aligner` chooses how to make it. `rounds` alternates between `fitting` reads
to the known `templates` and `spliced` alignment by minimap2, from which the templates learn.
"""
