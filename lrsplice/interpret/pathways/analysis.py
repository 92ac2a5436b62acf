"""`pathways`: from a result and gene sets to enriched pathways and their activity."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lrsplice.differential.options import FDR
from lrsplice.draw.options import PLOT_FORMAT, PlotFormat
from lrsplice.draw.style import save_figure
from lrsplice.interpret.network.cohort import Cohort, gene_symbols, study_cohort
from lrsplice.interpret.network.gene_sets import find_pathway, read_gmt
from lrsplice.interpret.network.selection import GeneNames
from lrsplice.interpret.pathways.activity import FEWEST_SAMPLES, activity_scores, correlations
from lrsplice.interpret.pathways.enrichment import enrichment_table, gene_depths, power_classes
from lrsplice.interpret.pathways.figures import activity_plot, enrichment_plot
from lrsplice.interpret.pathways.options import MIN_PATHWAY_GENES
from lrsplice.io.tables import write_table
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import contents_repr
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_folder, writes
from lrsplice.stats.design import Design
from lrsplice.stats.multiple import benjamini_hochberg
from lrsplice.store.comparisons import Comparison, open_comparisons
from lrsplice.store.results import Result, judged
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

DRAWN = 3
TABLES = ("enrichment", "genes", "activity", "correlations")


@dataclass(frozen=True)
class Pathways:
    """The tables that `pathways` writes. The last two are None where the study cannot give them."""

    enrichment: pd.DataFrame
    genes: pd.DataFrame
    activity: pd.DataFrame | None
    correlations: pd.DataFrame | None

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(MIN_PATHWAY_GENES, FDR, PLOT_FORMAT)
@writes("pathways", "study result pathways annotation", "enrichment.tsv genes.tsv")
def pathways(
    study: Path | str,
    result: Path | str | Result,
    pathways: Path | str,
    out: Path | str | None = None,
    *,
    annotation: Path | str | None = None,
    min_pathway_genes: int = MIN_PATHWAY_GENES.default,
    fdr: float = FDR.default,
    draw: Sequence[str] = (),
    plot_format: PlotFormat = PLOT_FORMAT.default,
) -> Pathways:
    """Find the pathways that are rich in a result's spliced genes, and relate their activity in each sample to PSI.

    `pathways` is a GMT file, and `annotation` gives the study's genes their symbols. `draw` names the pathways whose
    activity is correlated with the changing events; by default they are the three most enriched.
    """
    opened, sets = Study(study), read_gmt(Path(pathways))
    if not opened.genes["isoforms"].any():
        raise InputError(f"{opened.path} has junctions but no genes. Run lrsplice quantify with --isoforms.")
    (comparison,) = open_comparisons(opened, [result])
    design, symbols = comparison.design, gene_symbols(opened, Path(annotation) if annotation else None)
    genes = _tested_genes(opened, comparison, symbols)
    remedy = "Use one kind of name in all files." if annotation else "Name the genes with --annotation."
    names = GeneNames(symbols, genes.index, str(opened.path), remedy)
    matched = names.match((gene for own in sets.values() for gene in own), pathways)
    sets = {name: sorted({matched[gene] for gene in own if gene in matched}) for name, own in sorted(sets.items())}
    rows = {name: genes.index.get_indexer(own) for name, own in sets.items()}
    tested = {name: own[own >= 0] for name, own in rows.items() if (own >= 0).sum() >= min_pathway_genes}
    if not tested:
        raise InputError(f"No pathway of {pathways} has {min_pathway_genes} tested genes. Lower --min-pathway-genes.")
    enrichment = enrichment_table(genes, tested, fdr)
    activity = table = psi = None
    if opened.has("isoform_tpm", comparison.platform) and len(design.samples) >= FEWEST_SAMPLES:
        cohort = _changing_events(opened, comparison, symbols)
        scores, psi = activity_scores(cohort.expression, sets, min_pathway_genes), cohort.psi
        drawn = [find_pathway(name, scores.index, pathways, "expressed genes") for name in draw]
        drawn = drawn or [name for name in enrichment["pathway"] if name in scores.index][:DRAWN]
        activity = scores.reset_index(allow_duplicates=True)
        table = _correlation_table(cohort, scores.loc[list(dict.fromkeys(drawn))], design)
    else:
        log.warning("Pathway activity is left out: it needs the genes' expression in %d samples.", FEWEST_SAMPLES)
    found = Pathways(enrichment, genes.reset_index(), activity, table)
    if out:
        with staged_folder(Path(out)) as folder:
            for name in TABLES:
                if getattr(found, name) is not None:
                    write_table(getattr(found, name), folder / f"{name}.tsv")
            save_figure(enrichment_plot(enrichment), folder / f"enrichment.{plot_format}")
            for number, (name, own) in enumerate(() if table is None else table.groupby("pathway", sort=False), 1):
                stem = f"{number}_{re.sub(r'[^A-Za-z0-9-]+', '_', name)[:100]}"
                figure = activity_plot(own, psi, scores.loc[name], design)
                save_figure(figure, folder / "plots" / f"{stem}.{plot_format}")
    return found


def _tested_genes(study: Study, comparison: Comparison, symbols: pd.Series) -> pd.DataFrame:
    """By symbol, the genes in which a change could have been called."""
    comparison.result.require_all_rows()
    rows = comparison.result.table[judged(comparison.result.table)]
    if rows.empty:
        raise InputError(f"{comparison.result} has no tested event. Its column 'status' says why.")
    genes = rows.groupby("gene_id")["changing"].agg(tested_events="size", spliced="any")
    depths = gene_depths(study, comparison.platform, comparison.design.samples)
    genes["depth"] = depths.reindex(genes.index, fill_value=0)
    genes = genes.groupby(symbols[genes.index].rename("gene")).agg(
        {"spliced": "any", "tested_events": "sum", "depth": "sum"}
    )
    return genes.assign(power_class=power_classes(genes))


def _changing_events(study: Study, comparison: Comparison, symbols: pd.Series) -> Cohort:
    """An intron has no PSI of its own, so the classic events of its gene stand for it."""
    table, kind = comparison.result.table, comparison.result.kind
    stored, key = ("classic", "gene_id") if kind == "intron" else (kind, "event_id")
    cohort = study_cohort(study, comparison.platform, stored, comparison.design.samples, symbols)
    chosen = cohort.events.reset_index()[key].isin(table.loc[table["changing"], key]).to_numpy()
    events = cohort.events[chosen]
    if kind == "isoform":
        events = events.assign(alternative=study.isoform_names[events.index])
    return Cohort(cohort.expression, cohort.psi[chosen], events, cohort.source)


def _correlation_table(cohort: Cohort, scores: pd.DataFrame, design: Design) -> pd.DataFrame | None:
    if scores.empty or cohort.psi.empty:
        return None
    about, parts = cohort.events[["gene", "gene_id", "event_type", "alternative"]], []
    for name, activity in scores.iterrows():
        own = about.join(correlations(cohort.psi, activity, design.matrix), how="inner").reset_index()
        own.insert(0, "pathway", name)
        parts.append(own.sort_values("rho", key=lambda rho: -rho.abs().round(9), kind="stable"))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(q_value=benjamini_hochberg(table["p_value"].to_numpy(float)))
