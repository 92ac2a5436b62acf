"""What all figures and pages share: style, labels, isoform tracks and the parts of a report."""
