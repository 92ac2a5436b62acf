# The public names, for type checkers and editors, and for api.py, which reads this file.
from lrsplice.catalog.compare.comparison import Comparison as Comparison, compare as compare
from lrsplice.catalog.project import Projection as Projection, project as project
from lrsplice.catalog.validate.validation import validate as validate
from lrsplice.cells.alleles import alleles as alleles
from lrsplice.cells.pseudobulk import pseudobulk as pseudobulk
from lrsplice.differential.reproducibility import reproducibility as reproducibility
from lrsplice.differential.testing import test as test
from lrsplice.discover.discovery import discover as discover
from lrsplice.discover.explain.query import explain as explain
from lrsplice.exchange.exports.export import export as export
from lrsplice.exchange.imports.conversion import import_result as import_result
from lrsplice.interpret.concord.concordance import Concordance as Concordance, concord as concord
from lrsplice.interpret.modules.summary import Modules as Modules, modules as modules
from lrsplice.interpret.motifs.enrichment import Motifs as Motifs, motifs as motifs
from lrsplice.interpret.network.ranking import Ranking as Ranking, network as network
from lrsplice.interpret.pathways.analysis import Pathways as Pathways, pathways as pathways
from lrsplice.interpret.primers.primer_tables import Primers as Primers, primers as primers
from lrsplice.pipeline.analysis import Analysis as Analysis, run as run
from lrsplice.pipeline.example import demo as demo, example as example
from lrsplice.plots.figures import (
    Plot as Plot,
    plot_cells as plot_cells,
    plot_heatmap as plot_heatmap,
    plot_overlap as plot_overlap,
    plot_pca as plot_pca,
    plot_sashimi as plot_sashimi,
    plot_switch as plot_switch,
    plot_types as plot_types,
    plot_volcano as plot_volcano,
)
from lrsplice.quantify.quantification import quantify as quantify
from lrsplice.report.page import write_report as write_report
from lrsplice.runtime.errors import InputError as InputError, LrspliceError as LrspliceError
from lrsplice.runtime.executor import cluster as cluster
from lrsplice.store.discovery import DiscoveryFolder as DiscoveryFolder
from lrsplice.store.results import Result as Result, read_result as read_result
from lrsplice.store.study import Study as Study
from lrsplice.store.validation import Validation as Validation
from lrsplice.viewer.launch import Viewer as Viewer, view as view
