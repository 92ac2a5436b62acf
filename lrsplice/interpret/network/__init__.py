"""`network`: ranking events, genes and pathways by their closeness to a set of genes."""
