"""Which of the aligner's junctions are real, and each read's intron chain on those."""
