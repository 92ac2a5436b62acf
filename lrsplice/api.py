"""The Python API: each command as one function."""

from lrsplice.runtime.executor import cluster
from lrsplice.workflow.compare import compare
from lrsplice.workflow.concord import concord
from lrsplice.workflow.differential.reproducibility import reproducibility
from lrsplice.workflow.differential.run import test
from lrsplice.workflow.discover import discover
from lrsplice.workflow.explain import explain
from lrsplice.workflow.export import export
from lrsplice.workflow.imported.run import import_result
from lrsplice.workflow.modules.run import modules
from lrsplice.workflow.motifs import motifs
from lrsplice.workflow.network.run import network
from lrsplice.workflow.plot.run import plot_heatmap, plot_overlap, plot_pca, plot_sashimi, plot_switch, plot_volcano
from lrsplice.workflow.primers import primers
from lrsplice.workflow.project import project
from lrsplice.workflow.quantify import quantify
from lrsplice.workflow.report.run import write_report
from lrsplice.workflow.run.run import run
from lrsplice.workflow.validate import validate
from lrsplice.workflow.viewer.run import view

__all__ = [
    "cluster",
    "compare",
    "concord",
    "discover",
    "explain",
    "export",
    "import_result",
    "modules",
    "motifs",
    "network",
    "plot_heatmap",
    "plot_overlap",
    "plot_pca",
    "plot_sashimi",
    "plot_switch",
    "plot_volcano",
    "primers",
    "project",
    "quantify",
    "reproducibility",
    "run",
    "test",
    "validate",
    "view",
    "write_report",
]
