from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lrsplice.cli import options
from lrsplice.cli.console import say
from lrsplice.model.platforms import PLATFORMS
from lrsplice.quantify import options as own

if TYPE_CHECKING:
    from lrsplice.store.study import Study

KINDS = {
    "lsv": "LSVs",
    "path": "path events",
    "bunch": "bunches",
    "classic": "classic events",
    "end": "TSS and poly(A) events",
}


@click.command(
    cls=options.ListingCommand,
    epilog=options.examples(
        "quantify samples.tsv --isoforms found/isoforms.gtf -o study",
        "quantify arrays.tsv --isoforms found/isoforms.gtf --probes exons.txt junctions.txt -o study",
    ),
)
@click.argument("sheet", type=options.PATH)
@options.out_folder
@click.option("--isoforms", type=options.PATH, metavar="GTF", help="The isoform catalog to measure.")
@click.option("--genome", type=options.PATH, metavar="FASTA", help="The reference genome, for long reads and CRAM.")
@click.option(
    "--long-counts", type=options.PATH, metavar="DIR", help="Reuse the long-read counts of this discover folder."
)
@click.option("--de-novo/--no-de-novo", default=True, help="Add what short reads show and the catalog lacks.")
@options.option(own.MIN_NOVEL_READS, "Minimum reads per sample for a de novo junction or retained intron.")
@click.option("--build-groups", metavar="COLUMN", help="Accept de novo junctions seen in any one group of this column.")
@options.option(
    own.MIN_SAMPLES,
    "Number of samples, or fraction if below 1, that must show a de novo junction or intron.",
    metavar="N",
    show_default="half of a build group, or else a tenth of all",
)
@options.option(own.SIMPLIFY, "Hide junctions and introns that are used less than this, such as 0.01.", metavar="PSI")
@options.option(own.MIN_ANCHOR, "Minimum aligned bases on each side of a junction.")
@click.option("--remove-stacks/--keep-stacks", default=True, help="Remove stacks of duplicate junction reads.")
@options.correct_bias
@options.trust_ends
@options.option(
    own.MIN_READS, "With fewer reads at an event, a sample is NA in psi.tsv.", show_default="10 for LSVs, else 3"
)
@options.option(own.SUBSAMPLE, "Keep this fraction of the short reads, or N fragments per sample.", metavar="N")
@options.option(own.SEED, "Random seed for --subsample.")
@options.probes
@click.option("--match-probes", is_flag=True, help="Place probes by sequence, ignoring their stated positions.")
@options.option(
    own.EXPRESSION_FILTER,
    "On arrays, require every path to exceed this quantile of the reference paths. 0 keeps all.",
    metavar="Q",
    show_default="above the arrays' background",
)
@options.scans
@options.junction_format
@options.threads
def command(sheet: Path, out: Path, **settings: Any) -> None:
    """Measure isoforms and splicing events in every sample, and store them as a study.

    SHEET has the column `sample`; any of `short_reads` (BAM, CRAM or junction tables), `long_reads`, `array` (CEL
    files or intensity tables) and `abundance` (transcript counts, as from salmon or Bambu); then covariates.
    """
    from lrsplice.quantify.quantification import quantify

    say_summary(quantify(sheet, out, **settings))


def say_summary(study: "Study") -> None:
    platforms = ", ".join(f"{len(study.libraries(name))} with {PLATFORMS[name].words}" for name in study.platforms)
    say(f"Samples: {len(study.samples)} ({platforms}).")
    if isoforms := study.genes["isoforms"].sum():
        novel, unclear = study.info["novel_edges"], study.info["unidentifiable_isoforms"]
        unresolved = "" if study.platforms == ("array",) else f", of which short reads cannot resolve {unclear:,}"
        say(f"Genes: {len(study.genes):,}. Isoforms: {isoforms:,}{unresolved}.")
        if "short" in study.platforms:
            say(f"In no isoform: {novel.get('junction', 0):,} junctions, {novel.get('intron', 0):,} retained introns.")
            if assembled := study.info.get("assembled_isoforms"):
                say(f"Isoforms that the catalog lacks, assembled from short reads: {assembled:,}.")
    events = study.info["events"]
    say(f"Events: {', '.join(f'{events[kind]:,} {name}' for kind, name in KINDS.items() if kind in events) or 'none'}.")
    if array := study.info.get("array"):
        say(
            f"Probes: {array['probes']:,}, of which {array['probes_on_catalog']:,} lie on an exon or junction. "
            f"Left out for lying in several places or genes: {array['ambiguous_probes']:,}."
        )
        statuses = "; ".join(f"{status} {count:,}" for status, count in array["events"].items() if count)
        say(f"Path events on the arrays: {statuses or 'none'}. See {study.path / 'array_events.tsv'}.")
    others = "".join(f", and that of {PLATFORMS[name].words} in psi.{name}.tsv" for name in study.platforms[1:])
    say(f"Wrote the study {study.path}. The PSI of {PLATFORMS[study.platforms[0]].words} is in psi.tsv{others}.")
