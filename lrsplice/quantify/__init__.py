"""`quantify`: from reads, arrays and abundances to a study."""
