"""Short reads: scanning alignments, reading junction tables, and storing and checking the scans."""
