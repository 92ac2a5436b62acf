"""`network`: ranking events, genes and pathways by their closeness to a set of genes."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.draw.options import PLOT_FORMAT, PlotFormat
from lrsplice.draw.style import save_figure
from lrsplice.interpret.network import options, selection, tables
from lrsplice.interpret.network.cohort import from_files, from_study
from lrsplice.interpret.network.figures import roc_plot, subnetwork_plot
from lrsplice.interpret.network.gene_sets import find_pathway, read_gene_list, read_gmt
from lrsplice.interpret.network.interactions import read_interactions
from lrsplice.interpret.network.walk import (
    STAGES,
    Network,
    Trial,
    Walker,
    build_network,
    default_threshold,
    linked,
    random_folds,
)
from lrsplice.io.tables import write_table
from lrsplice.model.platforms import PlatformName
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import contents_repr, examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import staged_folder, writes
from lrsplice.stats.variables import Question
from lrsplice.store.results import Result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

DRAWN, SMALL_QUERY, WEAK_AUC = 3, 30, 0.6
TABLES = ("genes", "events", "pathways", "cross_validation")

File = Path | str


@dataclass(frozen=True)
class Ranking:
    """The tables that `network` writes, best first, and the nodes and edges of its GML."""

    genes: pd.DataFrame
    events: pd.DataFrame
    pathways: pd.DataFrame
    cross_validation: pd.DataFrame
    nodes: pd.DataFrame
    edges: pd.DataFrame

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(*options.ALL, PLOT_FORMAT)
@writes("network", "study result interactions pathways psi expression samples query annotation", "genes.tsv events.tsv")
def network(
    study: File | None = None,
    result: File | Result | None = None,
    *,
    interactions: File | Sequence[File],
    pathways: File,
    out: File | None = None,
    psi: File | None = None,
    expression: File | None = None,
    samples: File | None = None,
    query: File | None = None,
    compare: str | None = None,
    covariates: Sequence[str] = (),
    groups: Sequence[str] = (),
    annotation: File | None = None,
    events: options.EventKind | None = None,
    platform: PlatformName | None = None,
    features: int = options.FEATURES.default,
    min_correlation: float | None = options.MIN_CORRELATION.default,
    restart: float = options.RESTART.default,
    folds: int = options.FOLDS.default,
    permutations: int = options.PERMUTATIONS.default,
    seed: int = options.SEED.default,
    min_expression: float = options.MIN_EXPRESSION.default,
    max_missing: float = options.MAX_MISSING.default,
    max_extreme: float = options.MAX_EXTREME.default,
    max_events: int = options.MAX_EVENTS.default,
    min_pathway_genes: int = options.MIN_PATHWAY_GENES.default,
    min_score: int = options.MIN_SCORE.default,
    query_fdr: float = options.QUERY_FDR.default,
    query_p: float | None = options.QUERY_P.default,
    query_fold: float = options.QUERY_FOLD.default,
    query_direction: options.Direction = options.QUERY_DIRECTION.default,
    draw: Sequence[str] = (),
    plot_format: PlotFormat = PLOT_FORMAT.default,
) -> Ranking:
    """Rank splicing events, genes and pathways by a random walk from the query genes, as ASpediaFI does.

    Give a `study`, or the matrices `psi` and `expression`. Without a `query` file, the query is the genes that are
    differentially expressed in the comparison of `result`, or along the column `compare` of the study or of the
    table `samples`. `annotation` gives a study's genes their symbols. `draw` names pathways to picture, by default
    the best three.
    """
    question = Question(compare or "", covariates, groups=groups)
    edge_files = [Path(interactions)] if isinstance(interactions, Path | str) else [Path(p) for p in interactions]
    if not (query or compare or result or samples):
        raise InputError("There is no query. Give genes with --query, or a comparison by a result table or --compare.")
    listed, sets = read_gene_list(Path(query)) if query else {}, read_gmt(Path(pathways))
    if study and not (psi or expression or samples):
        symbols = Path(annotation) if annotation else None
        cohort, design = from_study(Study(study), result, question, events, platform, symbols)
    elif psi and expression and not (study or result or annotation or events or platform):
        cohort, design = from_files(Path(psi), Path(expression), Path(samples) if samples else None, question)
    else:
        raise InputError(
            "Give either a study (with --annotation, --events and --platform if needed), "
            "or both --psi and --expression (with --samples if needed)."
        )
    remedy = "Name the genes with --annotation." if study and not annotation else "Use one kind of name in all files."
    expressed = cohort.expression[cohort.expression.mean(axis=1) > min_expression]
    names = selection.GeneNames(cohort.expression.index, expressed.index, cohort.source, remedy)
    pairs = read_interactions(edge_files, min_score)
    interacting = names.match(pd.unique(pairs.to_numpy().ravel()), examples(edge_files))
    members = names.match((gene for genes in sets.values() for gene in genes), pathways)
    hosts = cohort.events["gene"].map(names.match(cohort.events["gene"], "the events (GENE:TYPE:...)"))
    genes = expressed.index[expressed.index.isin(interacting.values())]
    if len(genes) <= folds:
        raise InputError(f"Only {len(genes)} genes with interactions are expressed. Lower --min-expression.")
    usage = cohort.psi[sorted(cohort.psi)]
    usage = selection.variable_events(usage, hosts.isin(expressed.index), max_missing, max_extreme, max_events)
    large_sets = _large_pathways(sets, members, genes, min_pathway_genes, pathways)
    nodes = tables.Nodes(genes, cohort.events.loc[usage.index], large_sets)
    ends = np.column_stack([genes.get_indexer(cells.map(interacting)) for _, cells in pairs.items()])
    graph = _build(expressed.loc[genes, usage.columns], usage, ends, large_sets, min_correlation)
    drawn = [find_pathway(name, nodes.pathways, pathways, "genes in the network") for name in draw]
    if design and query and len(design.effects) > 1:
        log.warning("Gene-set enrichment needs two conditions. Choose from %s with --groups.", examples(design.levels))
        design = None
    changes = selection.differential_expression(expressed, design) if design else None
    if changes is not None and not query:
        listed = selection.derived_query(changes.loc[genes], query_fdr, query_p, query_fold, query_direction, folds)
    matched = names.match(listed, query, selection.DOUBTFUL)
    walker = Walker(graph, restart, features)
    weights = _weights({matched.get(name, name): weight for name, weight in listed.items()}, nodes, walker, folds)
    ranking, trials = _rank(nodes, walker, weights, changes, sets, features, folds, permutations, seed)
    if out:
        drawn = drawn or ranking.pathways["pathway"][:DRAWN].tolist()
        _write(Path(out), ranking, trials, {name: nodes.pathways[name] for name in drawn}, plot_format)
    return ranking


def _large_pathways(
    sets: Mapping[str, list[str]], members: Mapping[str, str], genes: pd.Index, fewest: int, gmt: File
) -> dict[str, np.ndarray]:
    """The pathways with enough genes in the network, each as rows of `genes`."""
    row = {gene: i for i, gene in enumerate(genes)}
    found = {name: sorted({row[members[g]] for g in sets[name] if members.get(g) in row}) for name in sorted(sets)}
    pathways = {name: np.array(own) for name, own in found.items() if len(own) >= fewest}
    if not pathways:
        largest = max(found, key=lambda name: len(found[name]))
        raise InputError(
            f"No pathway of {gmt} has {fewest} genes in the network. The largest, {largest}, has "
            f"{len(found[largest])}. Lower --min-pathway-genes, or give other pathways."
        )
    return pathways


def _build(
    expression: pd.DataFrame,
    psi: pd.DataFrame,
    ends: np.ndarray,
    pathways: Mapping[str, np.ndarray],
    threshold: float | None,
) -> Network:
    threshold = default_threshold(psi.shape[1]) if threshold is None else threshold
    ends = ends[(ends >= 0).all(axis=1)]
    graph = build_network(expression.to_numpy(), psi.to_numpy(), ends, list(pathways.values()), threshold)
    counts = (f"{n:,}" for n in (len(expression), len(graph.links[0].gene), len(pathways), len(graph.links[1].gene)))
    log.info(
        "Network: %s genes, %s interactions, %s pathways, and %s links to events (|rho| > %g in %d samples).",
        *(*counts, threshold, psi.shape[1]),
    )
    if not len(graph.links[1].gene):
        raise InputError(f"No event correlates with a gene above {threshold}. Lower --min-correlation.")
    return graph


def _weights(query: Mapping[str, float], nodes: tables.Nodes, walker: Walker, folds: int) -> np.ndarray:
    weights = pd.Series(query).reindex(nodes.genes, fill_value=0).to_numpy(float) * walker.linked[: len(nodes.genes)]
    used = set(nodes.genes[weights > 0])
    lost = [gene for gene in query if gene not in used]
    outside = f" Not measured, not expressed or without interactions: {examples(lost, 5)}." if lost else ""
    if len(used) < folds:
        raise InputError(
            f"Only {len(used)} query genes are in the network ({examples(sorted(used)) or 'none'}), and "
            f"{folds} folds need as many.{outside} Give more genes: 100 to 500 work well."
        )
    log.info("Query: %d of %d genes are in the network.%s", len(used), len(query), outside)
    if len(used) < SMALL_QUERY:
        log.warning("So small a query gives a fragile ranking. List more genes, or widen it with --query-p.")
    return weights


def _rank(
    nodes: tables.Nodes,
    walker: Walker,
    query: np.ndarray,
    changes: pd.DataFrame | None,
    sets: Mapping[str, list[str]],
    features: int,
    folds: int,
    permutations: int,
    seed: int,
) -> tuple[Ranking, list[Trial]]:
    walked, random = walker.run(query), np.random.default_rng(seed)
    if not query[linked(walked.transitions)[: len(query)]].any():
        raise InputError("No query gene is linked to another gene or to a kept feature. Raise --features.")
    trials = list(walker.cross_validate(query, random_folds(query, folds, random)))
    aucs = pd.DataFrame(np.reshape([trial.auc for trial in trials], (-1, len(STAGES))), columns=STAGES).round(4)
    aucs.insert(0, "fold", np.arange(1, len(aucs) + 1))
    if aucs["stage2"].mean() < max(WEAK_AUC, aucs["baseline"].mean()):
        log.warning("The query genes hardly find each other in this network, so the ranking says little about them.")
    p = walker.permutation_p(query, walked, permutations, random)
    genes, events = tables.gene_table(nodes, walked, query, p), tables.event_table(nodes, walked, query)
    pathways = tables.pathway_table(nodes, walked, query, {name: len(own) for name, own in sets.items()})
    if changes is not None:
        own = changes[["log2_fold_change", "q_value"]].rename(columns={"q_value": "expression_q_value"})
        genes = genes.join(own, on="gene")
        pathways = tables.with_enrichment(pathways, nodes, changes["t"], seed)
    if len(walked.features) > features:
        kind = "event" if walked.features[-1] < nodes.first_pathway else "pathway"
        log.warning("No %s is among the best %d features, so the closest were added.", kind, features)
    return Ranking(genes, events, pathways, aucs, *tables.graph_tables(nodes, walked, query, p)), trials


def _write(out: Path, ranking: Ranking, trials: list[Trial], drawn: Mapping[str, np.ndarray], suffix: str) -> None:
    with staged_folder(out) as folder:
        for name in TABLES:
            write_table(getattr(ranking, name), folder / f"{name}.tsv", float_format="%.9g")
        tables.write_gml(folder / "network.gml", ranking.nodes, ranking.edges)
        save_figure(roc_plot(trials), folder / f"cross_validation.{suffix}")
        for number, (name, genes) in enumerate(drawn.items(), 1):
            part = tables.subnetwork(ranking.nodes, ranking.edges, genes)
            stem = f"{number}_{re.sub(r'[^A-Za-z0-9-]+', '_', name)[:100]}"
            save_figure(subnetwork_plot(*part, name), folder / "subnetworks" / f"{stem}.{suffix}")
            tables.write_gml(folder / "subnetworks" / f"{stem}.gml", *part)
