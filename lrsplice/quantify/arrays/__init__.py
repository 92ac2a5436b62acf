"""From the probe intensities of junction arrays to the signal of paths."""
