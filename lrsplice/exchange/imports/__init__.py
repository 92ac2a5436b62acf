"""`import`: the results of other tools, as our result table."""
