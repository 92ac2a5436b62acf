"""The Python API: each command as one function."""

from lrsplice.workflow.discover import discover

__all__ = [
    "discover",
]
