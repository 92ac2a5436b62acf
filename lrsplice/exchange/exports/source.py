"""What an annotation, a discovery folder or a study has to export, under names that every tool accepts."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome
from lrsplice.io.reference import read_on_genome
from lrsplice.longreads.unaligned import read_fastx
from lrsplice.model.coordinates import zero_based
from lrsplice.model.transcript import Junction, Transcript
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.store import catalog_file
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.opening import open_output
from lrsplice.store.study import Study

log = logging.getLogger(__name__)


R_RESERVED = """if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA NA_integer_ NA_real_
NA_character_ NA_complex_""".split()
OUR_COLUMNS = "id gene_id feature_id isoform_id chrom".split()


class ExportedCatalog:
    """Tables have a row for each of `transcripts`, in order, and a column for each of `samples`."""

    def __init__(self, path: Path, genome: Genome | None, platform: str | None) -> None:
        self.path, self.genome = path, genome
        opened = open_output(path)
        self.study = opened if isinstance(opened, Study) else None
        self.discovery = opened if isinstance(opened, DiscoveryFolder) else None
        if not self.study and catalog_file(path).is_dir():
            raise InputError(f"{path} is no folder of discover or quantify. Give one, or a GTF, GFF3 or BED12 file.")
        if platform and not self.study:
            raise InputError(f"{path} is not a study, and so has no platforms. Leave out --platform.")
        self.platform = self.study.platform(platform) if self.study else "long"
        self.originals: list[Transcript] = []
        if not self.study or self.study.genes["isoforms"].any():
            gtf = catalog_file(path)
            self.originals = read_on_genome(gtf, genome) if genome else read_transcripts(gtf)
        ids, genes = feature_names(t.id for t in self.originals), feature_names(t.gene_id for t in self.originals)
        self.transcripts = [replace(t, id=ids[t.id], gene_id=genes[t.gene_id]) for t in self.originals]
        self.renamed = [(old, new) for names in (ids, genes) for old, new in names.items() if old != new]
        if self.renamed:
            shown = examples(f"{old} is {new}" for old, new in self.renamed)
            log.warning("%s: changed identifiers that other tools would cut; see renamed.tsv (%s).", path, shown)

    def has(self, need: str) -> bool:
        return {
            "isoforms": bool(self.transcripts),
            "sequences": bool(self.transcripts and (self.genome or self.discovery)),
            "counts": bool(self.discovery or (self.transcripts and self._stores("isoform_counts"))),
            "junction counts": self._stores("edge_counts"),
            "junctions": True,
        }[need]

    def _stores(self, matrix: str) -> bool:
        return bool(self.study and self.study.has(matrix, self.platform))

    @cached_property
    def samples(self) -> pd.DataFrame:
        """The sheet's names and covariates, indexed by the exported names."""
        if self.study:
            table = self.study.samples.loc[self.study.libraries(self.platform).index]
        else:
            table = pd.DataFrame(index=self.discovery.counts.columns if self.discovery else [])
        names = pd.Index(list(sample_names(table.index).values()), name="sample_id")
        return table.rename_axis("sample").reset_index().set_index(names)

    def sequences(self) -> Iterator[bytes]:
        if self.genome:
            return map(self.genome.spliced, self.transcripts)
        fasta = self.path / "isoforms.fa"
        stored = {read.name: read.bases for read in read_fastx(fasta)}
        if missing := [t.id for t in self.originals if len(stored.get(t.id, "")) != t.length]:
            raise InputError(f"{fasta} does not match isoforms.gtf at {examples(missing)}. Give --genome.")
        return (stored[t.id].encode() for t in self.originals)

    @cached_property
    def counts(self) -> pd.DataFrame:
        return self._by_isoform("isoform_counts")

    @cached_property
    def tpm(self) -> pd.DataFrame:
        """One long read is one molecule, so those are not corrected for length."""
        if self.study:
            return self._by_isoform("isoform_tpm")
        return self.counts * 1e6 / self.counts.sum().replace(0, 1)

    def _by_isoform(self, matrix: str) -> pd.DataFrame:
        if self.discovery:
            table = self.discovery.counts
        else:
            assert self.study
            block = self.study.whole(platform=self.platform)
            table = pd.DataFrame(block.matrix(matrix), index=block.isoforms["transcript_id"])
        wanted = pd.Index([t.id for t in self.originals])
        if len(missing := wanted.difference(table.index)):
            raise InputError(f"{self.path} has no counts for {examples(missing)} of its isoforms.gtf. Make it again.")
        return pd.DataFrame(table.loc[wanted].to_numpy(float), [t.id for t in self.transcripts], self.samples.index)

    @cached_property
    def held(self) -> Counter[Junction]:
        """The catalog's junctions, and how many isoforms hold each."""
        return Counter(junction for t in self.transcripts for junction in t.junctions)

    @cached_property
    def junctions(self) -> list[Junction]:
        """Those of the catalog and, in a study, those that only short reads show."""
        found = self._junctions_of(self.study.whole().edges).values() if self.study else ()
        return sorted({*self.held, *found})

    @cached_property
    def junction_counts(self) -> np.ndarray:
        """A study's reads, `junctions` by samples; NaN where they were not measured."""
        assert self.study
        row = {junction: i for i, junction in enumerate(self.junctions)}
        reads = np.full((len(row), len(self.samples)), np.nan, np.float32)
        for block in self.study.batches(platform=self.platform):
            own = self._junctions_of(block.edges)
            rows = np.array([row[junction] for junction in own.values()], int)
            # Overlapping genes may both have a junction, and then both have its reads.
            np.fmax.at(reads, rows, block.matrix("edge_counts")[list(own)].round().astype(np.float32))
        return reads

    def _junctions_of(self, edges: pd.DataFrame) -> dict[int, Junction]:
        rows = edges.reset_index(drop=True).query("kind == 'junction'")[["contig", "start", "end", "strand"]]
        return {
            i: Junction(self._contigs[contig], zero_based(start), end, strand)
            for i, contig, start, end, strand in rows.itertuples()
            if contig in self._contigs
        }

    @cached_property
    def _contigs(self) -> dict[str, str]:
        """The study's contigs under the genome's names."""
        assert self.study
        ours = list(self.study.genes["contig"].unique())
        names = match_contigs(ours, self.genome.lengths.keys() if self.genome else ours, self.path, self.genome)
        if lost := [contig for contig in ours if contig not in names]:
            log.warning("%s: left out the junctions on %s, which %s lacks.", self.path, examples(lost), self.genome)
        return names


def sample_names(names: Iterable[str]) -> dict[str, str]:
    """Names that are valid in R, and so hold nothing that a file or a separator could trip on."""

    def safe(name: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_.]", "_", name)
        return name if name[:1].isalpha() and name not in R_RESERVED + OUR_COLUMNS else f"X{name}"

    return _distinct(names, safe)


def feature_names(names: Iterable[str]) -> dict[str, str]:
    """Identifiers without the spaces, quotes, bars and list separators at which some tools cut them."""
    return _distinct(names, lambda name: re.sub(r"""[\s"'|,;#\\]|^[=+@-]""", "_", name))


def _distinct(names: Iterable[str], safe: Callable[[str], str]) -> dict[str, str]:
    """Names that are safe stay as they are, and the others give way to them."""
    changed = {name: safe(name) for name in names}
    taken = {name for name, new in changed.items() if name == new}
    for name, stem in changed.items():
        if name != stem:
            number = 1
            while changed[name] in taken:
                number += 1
                changed[name] = f"{stem}_{number}"
            taken.add(changed[name])
    return changed
