"""report.html: the sections on studies and results, and the assembly of the page."""
