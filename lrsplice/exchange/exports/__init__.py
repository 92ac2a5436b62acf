"""`export`: a catalog and its counts, as other tools read them."""
