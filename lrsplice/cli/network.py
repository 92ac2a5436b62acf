from pathlib import Path
from typing import Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say

COUNT, SHARE = options.Count(min=1), options.SHARE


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
    help="Gene pairs, or STRING's.",
)
@click.option("--pathways", type=options.PATH, required=True, metavar="GMT", help="Gene sets.")
@click.option(
    "--query",
    type=options.PATH,
    metavar="FILE",
    help="The genes to start from.  [default: the differentially expressed]",
)
@click.option("--psi", type=options.PATH, metavar="FILE", help="Without a study: events by samples.")
@click.option("--expression", type=options.PATH, metavar="FILE", help="Without a study: FPKM or TPM, genes by samples.")
@click.option("--samples", type=options.PATH, metavar="SHEET", help="Without a study: each sample's condition.")
@click.option("--compare", metavar="COLUMN", help="The conditions.  [default: those of RESULT]")
@click.option("--covariates", metavar="A,B", callback=options.listed, help="Columns to adjust expression changes for.")
@click.option("--groups", metavar="A,B", callback=options.listed, help="The two conditions, the reference first.")
@click.option("--annotation", type=options.PATH, metavar="GTF", help="Gives a study's genes their symbols.")
@click.option(
    "--events",
    type=click.Choice(["classic", "lsv", "bunch", "path", "isoform"]),
    help="A study's kind of event.  [default: that of RESULT, or classic]",
)
@click.option("--platform", metavar="NAME", help="A study's signal.  [default: that of RESULT, or the largest]")
@click.option("--features", type=COUNT, default=100, help="Events and pathways to keep, together.")
@click.option("--min-correlation", type=SHARE, help="To link an event to a gene.  [default: by sample size]")
@click.option("--restart", type=options.Number(0.2, 1, max_open=True), default=0.7, help="Chance of a restart.")
@click.option("--folds", type=options.Count(2, 100), default=5, help="Of the cross-validation.")
@click.option("--permutations", type=options.Count(0, 1_000_000), default=1000, help="For the genes' p-values.")
@click.option("--seed", type=options.Count(min=0), default=0, help="For folds and permutations.")
@click.option("--min-expression", type=options.Number(0), default=1.0, help="Keep genes whose mean is above this.")
@click.option("--max-missing", type=SHARE, default=0.05, help="Keep events that lack a smaller share of values.")
@click.option("--max-extreme", type=SHARE, default=1.0, help="Keep events with a smaller share of PSI at 0 or 1.")
@click.option("--max-events", type=COUNT, default=10_000, help="Keep this many, the most variable.")
@click.option("--min-pathway-genes", type=COUNT, default=11, help="Genes that a pathway needs in the network.")
@click.option("--min-score", type=options.Count(0, 1000), default=700, help="Drop STRING's links below this score.")
@click.option("--query-fdr", type=SHARE, default=0.05, help="The q below which a gene joins the query.")
@click.option("--query-p", type=SHARE, help="A limit on the plain p-value, in place of --query-fdr.")
@click.option("--query-fold", type=options.Number(1), default=1.5, help="The least fold change of a query gene.")
@click.option(
    "--query-direction", type=click.Choice(["both", "up", "down"]), default="both", help="The direction of that change."
)
@click.option("--draw", multiple=True, metavar="PATHWAY...", help="To picture and export.  [default: the best three]")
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
