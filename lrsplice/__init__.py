"""Isoform discovery from long reads, and splicing analysis on those isoforms."""

from lrsplice import api
from lrsplice.version import VERSION as __version__

__all__ = ["__version__", "api"]
