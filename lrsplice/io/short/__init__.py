"""Short reads: scanning alignments, reading junction tables, and storing what either gives."""
