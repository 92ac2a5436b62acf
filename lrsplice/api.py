"""The Python API: each command as one function."""

from lrsplice.workflow.compare import compare
from lrsplice.workflow.discover import discover
from lrsplice.workflow.explain import explain
from lrsplice.workflow.project import project

__all__ = [
    "compare",
    "discover",
    "explain",
    "project",
]
