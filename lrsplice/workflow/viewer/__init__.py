"""`view`: what the pages of the viewer show. lrsplice/view/server.py serves it."""
