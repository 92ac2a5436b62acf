"""From users' long-read files to streams of alignments."""
