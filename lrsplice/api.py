"""The Python API: each command as one function."""

from lrsplice.workflow.compare import compare
from lrsplice.workflow.concord import concord
from lrsplice.workflow.differential.reproducibility import reproducibility
from lrsplice.workflow.differential.run import test
from lrsplice.workflow.discover import discover
from lrsplice.workflow.explain import explain
from lrsplice.workflow.export import export
from lrsplice.workflow.modules.run import modules
from lrsplice.workflow.motifs import motifs
from lrsplice.workflow.network.run import network
from lrsplice.workflow.primers import primers
from lrsplice.workflow.project import project
from lrsplice.workflow.quantify import quantify
from lrsplice.workflow.report.run import write_report
from lrsplice.workflow.validate import validate

__all__ = [
    "compare",
    "concord",
    "discover",
    "explain",
    "export",
    "modules",
    "motifs",
    "network",
    "primers",
    "project",
    "quantify",
    "reproducibility",
    "test",
    "validate",
    "write_report",
]
