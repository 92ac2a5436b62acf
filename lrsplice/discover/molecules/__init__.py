"""From reads to molecules by their UMIs, and from molecules to cells and haplotypes."""
