"""The `export` step: a catalog and its counts, as other tools read them."""

import logging
from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from lrsplice.exchange.exports import files
from lrsplice.exchange.exports.source import ExportedCatalog
from lrsplice.exchange.options import PLATFORM
from lrsplice.io.genome import open_genome
from lrsplice.model.platforms import PlatformName
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import scratch_folder, staged_folder, writes
from lrsplice.runtime.progress import track

log = logging.getLogger(__name__)

Writer = Callable[[files.ExportJob], None]

# Per tool, its writers and what each needs. Without the first one's need, there is nothing for that tool.
TOOLS: dict[str, dict[Writer, str]] = {
    "salmon": {files.fasta: "sequences", files.gene_map: "isoforms"},
    "kallisto": {files.fasta: "sequences", files.gene_map: "isoforms"},
    "majiq": {files.gff3: "isoforms"},
    "star": {files.star_list: "junctions"},
    "minimap2": {files.intron_bed: "junctions"},
    "igv": {files.junction_track: "junctions", files.indexed_gtf: "isoforms"},
    "suppa": {files.suppa_events: "isoforms", files.suppa_expression: "counts", files.sample_table: "counts"},
    "leafcutter": {files.leafcutter: "junction counts", files.sample_table: "junction counts"},
    "sqanti3": {
        files.gtf: "isoforms",
        files.sqanti_counts: "counts",
        files.sqanti_junctions: "junction counts",
        files.sample_table: "counts",
    },
    "drimseq": {files.drimseq: "counts", files.sample_table: "counts"},
    "tximport": {files.tximport: "counts", files.gene_map: "isoforms", files.sample_table: "counts"},
    "isoformswitchanalyzer": {
        files.switch_tables: "counts",
        files.gtf: "isoforms",
        files.fasta: "sequences",
        files.sample_table: "counts",
    },
}
REMEDIES = {
    "isoforms": "Give a GTF, or a study made with --isoforms",
    "sequences": "Give isoforms and their --genome",
    "counts": "Give a folder of discover, or a study of reads made with --isoforms",
    "junction counts": "Give a study that quantify made from reads or junction tables",
}


@checked(PLATFORM)
@writes("export", "source genome", adds=True)
def export(
    source: Path | str,
    out: Path | str,
    *,
    to: Collection[str] = (),
    genome: Path | str | None = None,
    platform: PlatformName | None = PLATFORM.default,
    compare: str | None = None,
) -> pd.DataFrame:
    """Write files for other tools into the folder `out`, and return a table of `tool` and `file`.

    `source` is an annotation, a folder of `discover` or a study. `to` names tools, such as "salmon"; by default, all
    that the source allows. With a `genome`, contigs get its names. `platform` chooses among a study's signals, and
    `compare` is the column of its sheet that holds the groups.
    """
    source, out = Path(source), Path(out)
    tools = list(dict.fromkeys(name.strip().lower() for name in to))
    if unknown := [name for name in tools if name not in TOOLS]:
        raise InputError(f"Cannot export to {unknown[0]!r}. Choose from: {', '.join(TOOLS)}.")
    if out.resolve() == source.resolve():
        raise InputError(f"{out} is the input. Choose another output folder.")
    with staged_folder(out) as folder, scratch_folder() as scratch:
        opened = ExportedCatalog(source, open_genome(Path(genome), scratch) if genome else None, platform)
        job = files.ExportJob(opened, folder, files.condition_column(opened, compare))
        chosen = _possible(opened, tools)
        written: dict[Writer, list[str]] = {}
        rows = []
        for tool in track(chosen, "Exporting", len(chosen), chosen.__getitem__):
            for writer, need in TOOLS[tool].items():
                if opened.has(need):
                    if writer not in written:
                        before = set(folder.iterdir())
                        writer(job)
                        written[writer] = sorted(path.name for path in set(folder.iterdir()) - before)
                    rows += [(tool, name) for name in written[writer]]
        if opened.renamed:
            job.table("renamed.tsv", pd.DataFrame(opened.renamed, columns=["original", "exported"]))
    return pd.DataFrame(rows, columns=["tool", "file"])


def _possible(source: ExportedCatalog, asked: list[str]) -> list[str]:
    needs = {tool: next(iter(TOOLS[tool].values())) for tool in asked or TOOLS}
    for need in dict.fromkeys(need for need in needs.values() if not source.has(need)):
        tools = ", ".join(tool for tool in needs if needs[tool] == need)
        if asked:
            raise InputError(f"{source.path} has no {need} for {tools}. {REMEDIES[need]}.")
        log.info("Skipped %s: no %s. %s.", tools, need, REMEDIES[need])
    return [tool for tool, need in needs.items() if source.has(need)]
