"""The files of microarrays: CEL files, intensity tables and probes."""
