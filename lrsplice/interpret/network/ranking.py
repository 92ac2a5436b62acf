"""`network`: ranking events, genes and pathways by their closeness to a set of genes."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.draw.style import save_figure
from lrsplice.interpret.network import tables
from lrsplice.interpret.network.cohort import Cohort
from lrsplice.interpret.network.figures import roc_plot, subnetwork_plot
from lrsplice.interpret.network.gene_sets import read_gene_list, read_gmt
from lrsplice.interpret.network.graph import Network, build_network, default_threshold
from lrsplice.interpret.network.interactions import read_interactions
from lrsplice.interpret.network.names import DOUBTFUL, GeneNames
from lrsplice.interpret.network.selection import (
    NetworkSettings,
    derived_query,
    differential_expression,
    variable_events,
)
from lrsplice.interpret.network.sources import from_files, from_study
from lrsplice.interpret.network.tables import write_gml
from lrsplice.interpret.network.walk import STAGES, Trial, Walker, linked, random_folds
from lrsplice.io.tables import write_table
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import contents_repr, examples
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
    events: str | None = None,
    platform: str | None = None,
    draw: Sequence[str] = (),
    plot_format: str = "png",
    **options: Any,
) -> Ranking:
    """Rank splicing events, genes and pathways by a random walk from the query genes, as ASpediaFI does.

    Give a `study`, or the matrices `psi` and `expression`. Without a `query` file, the query is the genes that are
    differentially expressed in the comparison of `result`, or along the column `compare` of the study or of the
    table `samples`. `annotation` gives a study's genes their symbols. `draw` names pathways to picture, by default
    the best three. `options` are the fields of `NetworkSettings`.
    """
    settings, question = NetworkSettings(**options), Question(compare or "", covariates, groups=groups)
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
    expressed = cohort.expression[cohort.expression.mean(axis=1) > settings.min_expression]
    names = GeneNames(cohort.expression.index, expressed.index, cohort.source, remedy)
    nodes, graph = _build(cohort, expressed, names, edge_files, sets, pathways, settings)
    drawn = [_pathway(name, nodes, pathways) for name in draw]
    if design and query and len(design.effects) > 1:
        log.warning("Gene-set enrichment needs two conditions. Choose from %s with --groups.", examples(design.levels))
        design = None
    changes = differential_expression(expressed, design) if design else None
    if changes is not None and not query:
        listed = derived_query(changes.loc[nodes.genes], settings)
    matched = names.match(listed, query, DOUBTFUL)
    walker = Walker(graph, settings.restart, settings.features)
    weights = _weights({matched.get(name, name): weight for name, weight in listed.items()}, nodes, walker, settings)
    ranking, trials = _rank(nodes, walker, weights, changes, sets, settings)
    if out:
        drawn = drawn or ranking.pathways["pathway"][:DRAWN].tolist()
        _write(Path(out), ranking, trials, {name: nodes.pathways[name] for name in drawn}, plot_format)
    return ranking


def _build(
    cohort: Cohort,
    expressed: pd.DataFrame,
    names: GeneNames,
    edge_files: list[Path],
    sets: Mapping[str, list[str]],
    gmt: File,
    settings: NetworkSettings,
) -> tuple[tables.Nodes, Network]:
    pairs, samples = read_interactions(edge_files, settings.min_score), sorted(cohort.psi)
    interacting = names.match(pd.unique(pairs.to_numpy().ravel()), examples(edge_files))
    members = names.match((gene for genes in sets.values() for gene in genes), gmt)
    hosts = cohort.events["gene"].map(names.match(cohort.events["gene"], "the events (GENE:TYPE:...)"))
    genes = expressed.index[expressed.index.isin(interacting.values())]
    if len(genes) <= settings.folds:
        raise InputError(f"Only {len(genes)} genes with interactions are expressed. Lower --min-expression.")
    psi = variable_events(cohort.psi[samples], hosts.isin(expressed.index), settings)
    ends = np.column_stack([genes.get_indexer(cells.map(interacting)) for _, cells in pairs.items()])
    row = {gene: i for i, gene in enumerate(genes)}
    found = {name: sorted({row[members[g]] for g in sets[name] if members.get(g) in row}) for name in sorted(sets)}
    pathways = {name: np.array(own) for name, own in found.items() if len(own) >= settings.min_pathway_genes}
    if not pathways:
        largest = max(found, key=lambda name: len(found[name]))
        raise InputError(
            f"No pathway of {gmt} has {settings.min_pathway_genes} genes in the network. The largest, {largest}, has "
            f"{len(found[largest])}. Lower --min-pathway-genes, or give other pathways."
        )
    threshold = default_threshold(len(samples)) if settings.min_correlation is None else settings.min_correlation
    matrices = expressed.loc[genes, samples].to_numpy(), psi.to_numpy(), ends[(ends >= 0).all(axis=1)]
    graph = build_network(*matrices, list(pathways.values()), threshold)
    counts = (f"{n:,}" for n in (len(genes), len(graph.links[0].gene), len(pathways), len(graph.links[1].gene)))
    log.info(
        "Network: %s genes, %s interactions, %s pathways, and %s links to events (|rho| > %g in %d samples).",
        *(*counts, threshold, len(samples)),
    )
    if not len(graph.links[1].gene):
        raise InputError(f"No event correlates with a gene above {threshold}. Lower --min-correlation.")
    return tables.Nodes(genes, cohort.events.loc[psi.index], pathways), graph


def _pathway(name: str, nodes: tables.Nodes, gmt: File) -> str:
    known = {own.upper(): own for own in nodes.pathways}
    if name in nodes.pathways or name.upper() in known:
        return name if name in nodes.pathways else known[name.upper()]
    near = [key for key in known if name.upper() in key] or get_close_matches(name.upper(), known, cutoff=0)
    raise InputError(
        f"{gmt} has no pathway {name} with enough genes in the network. Similar: {examples(map(known.get, near))}."
    )


def _weights(query: Mapping[str, float], nodes: tables.Nodes, walker: Walker, settings: NetworkSettings) -> np.ndarray:
    weights = pd.Series(query).reindex(nodes.genes, fill_value=0).to_numpy(float) * walker.linked[: len(nodes.genes)]
    used = set(nodes.genes[weights > 0])
    lost = [gene for gene in query if gene not in used]
    outside = f" Not measured, not expressed or without interactions: {examples(lost, 5)}." if lost else ""
    if len(used) < settings.folds:
        raise InputError(
            f"Only {len(used)} query genes are in the network ({examples(sorted(used)) or 'none'}), and "
            f"{settings.folds} folds need as many.{outside} Give more genes: 100 to 500 work well."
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
    settings: NetworkSettings,
) -> tuple[Ranking, list[Trial]]:
    walked, random = walker.run(query), np.random.default_rng(settings.seed)
    if not query[linked(walked.transitions)[: len(query)]].any():
        raise InputError("No query gene is linked to another gene or to a kept feature. Raise --features.")
    trials = list(walker.cross_validate(query, random_folds(query, settings.folds, random)))
    aucs = pd.DataFrame(np.reshape([trial.auc for trial in trials], (-1, len(STAGES))), columns=STAGES).round(4)
    aucs.insert(0, "fold", np.arange(1, len(aucs) + 1))
    if aucs["stage2"].mean() < max(WEAK_AUC, aucs["baseline"].mean()):
        log.warning("The query genes hardly find each other in this network, so the ranking says little about them.")
    p = walker.permutation_p(query, walked, settings.permutations, random)
    genes, events = tables.gene_table(nodes, walked, query, p), tables.event_table(nodes, walked, query)
    pathways = tables.pathway_table(nodes, walked, query, {name: len(own) for name, own in sets.items()})
    if changes is not None:
        own = changes[["log2_fold_change", "q_value"]].rename(columns={"q_value": "expression_q_value"})
        genes = genes.join(own, on="gene")
        pathways = tables.with_enrichment(pathways, nodes, changes["t"], settings.seed)
    if len(walked.features) > settings.features:
        kind = "event" if walked.features[-1] < nodes.first_pathway else "pathway"
        log.warning("No %s is among the best %d features, so the closest were added.", kind, settings.features)
    return Ranking(genes, events, pathways, aucs, *tables.graph_tables(nodes, walked, query, p)), trials


def _write(out: Path, ranking: Ranking, trials: list[Trial], drawn: Mapping[str, np.ndarray], suffix: str) -> None:
    with staged_folder(out) as folder:
        for name in TABLES:
            write_table(getattr(ranking, name), folder / f"{name}.tsv", float_format="%.9g")
        write_gml(folder / "network.gml", ranking.nodes, ranking.edges)
        save_figure(roc_plot(trials), folder / f"cross_validation.{suffix}")
        for number, (name, genes) in enumerate(drawn.items(), 1):
            part = tables.subnetwork(ranking.nodes, ranking.edges, genes)
            stem = f"{number}_{re.sub(r'[^A-Za-z0-9-]+', '_', name)[:100]}"
            save_figure(subnetwork_plot(*part, name), folder / "subnetworks" / f"{stem}.{suffix}")
            write_gml(folder / "subnetworks" / f"{stem}.gml", *part)
