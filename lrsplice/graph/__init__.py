"""What follows from the structure of isoforms: splice graphs, events, classes and ORFs."""
