"""Isoform abundances from long reads, under a model of each sample's truncation and length preference."""
