"""From test results to biology, one folder for each command."""
