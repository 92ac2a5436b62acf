"""One module per file format. Coordinates are converted here and nowhere else."""
