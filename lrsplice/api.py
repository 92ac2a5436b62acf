"""The Python API: each command as one function, which takes its options by name. docs/python.md has examples."""

from lrsplice.io.discovery_folder import DiscoveryFolder
from lrsplice.io.results import Result, read_result
from lrsplice.measure.study import Study
from lrsplice.runtime.errors import InputError, LrspliceError
from lrsplice.runtime.executor import cluster
from lrsplice.workflow.compare import compare
from lrsplice.workflow.concord import concord
from lrsplice.workflow.differential.reproducibility import reproducibility
from lrsplice.workflow.differential.run import test
from lrsplice.workflow.discover import discover
from lrsplice.workflow.example import demo, example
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
    "DiscoveryFolder",
    "InputError",
    "LrspliceError",
    "Result",
    "Study",
    "cluster",
    "compare",
    "concord",
    "demo",
    "discover",
    "example",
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
    "read_result",
    "reproducibility",
    "run",
    "test",
    "validate",
    "view",
    "write_report",
]
