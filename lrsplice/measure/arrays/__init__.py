"""From probe intensities to the signal of paths."""
