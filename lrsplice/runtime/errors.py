"""The failures that users can cause or mend. The CLI prints them as one message."""


class LrspliceError(Exception):
    """An expected failure."""


class InputError(LrspliceError):
    """Bad input. The message names the file, the record and the remedy."""
