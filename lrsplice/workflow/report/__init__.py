"""report.html: each module adds what one step found, what looks wrong with it, and its methods."""
