"""`import`: from the results of other tools to our result table."""
