"""From scans of short reads to the signal of edges, events and isoforms."""
