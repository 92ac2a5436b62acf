"""MErCI: clustering reads into isoforms, one integer programme per isoform."""
