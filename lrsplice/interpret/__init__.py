"""From test results to biology."""
