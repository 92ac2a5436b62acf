from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.interpret.network import options as declared


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples(
        "network study usage.tsv --annotation gencode.gtf.gz \\\n"
        "      --interactions 9606.protein.links.v12.0.txt.gz --pathways hallmark.gmt -o network",
        "network --psi psi.tsv --expression fpkm.tsv --query genes.txt \\\n"
        "      --interactions pairs.tsv --pathways hallmark.gmt -o network",
    ),
)
@click.argument("study", type=options.PATH, required=False)
@click.argument("result", type=options.PATH, required=False)
@options.out_folder
@click.option(
    "--interactions",
    type=options.PATH,
    multiple=True,
    required=True,
    metavar="FILE...",
    help="Known interactions: STRING's links, BioGRID's TAB files, or lists of gene pairs.",
)
@click.option("--pathways", type=options.PATH, required=True, metavar="GMT", help="The gene sets, as from MSigDB.")
@click.option(
    "--query",
    type=options.PATH,
    metavar="FILE",
    help="The genes to start from.  [default: the differentially expressed]",
)
@click.option("--psi", type=options.PATH, metavar="FILE", help="Without a study: a PSI matrix of events by samples.")
@click.option("--expression", type=options.PATH, metavar="FILE", help="Without a study: FPKM or TPM, genes by samples.")
@click.option(
    "--samples", type=options.PATH, metavar="SHEET", help="Without a study: a table of each sample's condition."
)
@click.option("--compare", metavar="COLUMN", help="The column of conditions.  [default: those of RESULT]")
@click.option("--covariates", metavar="A,B", callback=options.listed, help="Columns to adjust expression changes for.")
@click.option("--groups", metavar="A,B", callback=options.listed, help="The two conditions, the reference first.")
@click.option("--annotation", type=options.PATH, metavar="GTF", help="Take the genes' symbols from this annotation.")
@options.option(declared.EVENTS, "The kind of event to take from a study.  [default: that of RESULT, or classic]")
@click.option(
    "--platform", metavar="NAME", help="The study's platform to use.  [default: that of RESULT, or the largest]"
)
@options.option(declared.FEATURES, "How many events and pathways to keep in all.")
@options.option(
    declared.MIN_CORRELATION, "The Spearman correlation that links an event to a gene.  [default: by sample size]"
)
@options.option(declared.RESTART, "The walk's chance of returning to the query at each step.")
@options.option(declared.FOLDS, "The number of folds in the cross-validation.")
@options.option(declared.PERMUTATIONS, "The number of random queries behind the genes' p-values.")
@options.option(declared.SEED, "The random seed of the folds and permutations.")
@options.option(declared.MIN_EXPRESSION, "Keep genes whose mean TPM or FPKM is above this.")
@options.option(declared.MAX_MISSING, "Keep events whose share of missing PSI values is below this.")
@options.option(declared.MAX_EXTREME, "Keep events whose share of PSI values at 0 or 1 is below this.")
@options.option(declared.MAX_EVENTS, "Keep this many of the most variable events.")
@options.option(declared.MIN_PATHWAY_GENES, "Leave out pathways with fewer genes in the network.")
@options.option(declared.MIN_SCORE, "Drop STRING's links below this score.")
@options.option(declared.QUERY_FDR, "A gene joins the query if its expression changes with q below this.")
@options.option(declared.QUERY_P, "A limit on the plain p-value, in place of --query-fdr.")
@options.option(declared.QUERY_FOLD, "The least fold change of a query gene.")
@options.option(declared.QUERY_DIRECTION, "The direction in which a query gene must change.")
@click.option(
    "--draw", multiple=True, metavar="PATHWAY...", help="The pathways to draw and export.  [default: the best three]"
)
@options.plot_format
def command(out: Path, **settings: Any) -> None:
    """Rank splicing events, genes and pathways by their closeness to a set of genes.

    Give the STUDY that quantify wrote, with a RESULT of test or with --compare; or give --psi and --expression.
    """
    from lrsplice.interpret.network.ranking import network

    ranking = network(out=out, **settings)
    auc = ranking.cross_validation.mean()
    say(f"Cross-validated AUC: {auc['stage2']:.2f}, against {auc['baseline']:.2f} without the query.")
    for title, table, column in (("Events", ranking.events, "event_id"), ("Pathways", ranking.pathways, "pathway")):
        say(f"{title}: {len(table):,}. The best:")
        for row in table.head(3).to_dict("records"):
            say(f"  {row['probability']:.2e}  {row[column]}" + (f" ({row['gene']})" if "gene_id" in row else ""))
    say(f"Wrote genes.tsv, events.tsv, pathways.tsv, network.gml and plots in {out}.")
