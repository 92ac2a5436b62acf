"""`pseudobulk` and `alleles`: a discovery's molecules, grouped by cell type or by haplotype."""
