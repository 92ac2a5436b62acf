"""`compare`: catalogs against a reference, and against each other."""
