"""Our own outputs, opened: discovery folders, validations, studies and results."""

from lrsplice.store.catalog import catalog_file

__all__ = ["catalog_file"]
