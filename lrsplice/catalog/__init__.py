"""Questions asked of a set of isoforms: their classes, ORFs, accuracy and short-read support."""
