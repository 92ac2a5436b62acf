"""The steps that the commands and the Python API share."""
