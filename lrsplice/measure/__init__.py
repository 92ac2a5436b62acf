"""From reads and arrays to signals, and the study that stores them."""
