"""`concord`: how far the results of two platforms, or two catalogs, agree."""
