"""The files of a discovery folder."""
