"""`explain`: why discovery reported an isoform, or did not."""
