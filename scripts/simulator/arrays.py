"""A junction array for a reference's transcripts, and its CEL files in every format."""

import gzip
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.model.sequence import reverse_complement
from lrsplice.model.transcript import Interval, by_gene
from simulator.reference import Reference, cut

LENGTH, SPACING = 25, 12
BACKGROUND, BRIGHTNESS = 60, 15  # the second is a probe's intensity per molecule


@dataclass(frozen=True)
class Probe:
    contig: str
    strand: str
    blocks: tuple[Interval, ...]
    holders: tuple[str, ...]


@dataclass
class Chip:
    """Probes lie in random cells. The other cells hold probes that bind nothing."""

    reference: Reference
    columns: int
    rows: int
    probes: list[Probe]
    cells: np.ndarray
    affinity: np.ndarray

    def hybridise(self, molecules: pd.Series, random: np.random.RandomState) -> np.ndarray:
        amounts, signal = molecules.to_dict(), np.zeros(self.columns * self.rows)
        signal[self.cells] = self.affinity * [sum(amounts[name] for name in p.holders) for p in self.probes]
        signal = BRIGHTNESS * signal * random.lognormal(0, 0.1, len(signal)) + random.normal(BACKGROUND, 8, len(signal))
        return (signal * random.lognormal(0, 0.2)).clip(1).round(1)

    def table(self) -> pd.DataFrame:
        """Every cell, with antisense sequences. Those that bind nothing have no position."""
        cells = np.arange(self.columns * self.rows)
        table = pd.DataFrame({"probe_id": cells + 1, "probe_x": cells % self.columns, "probe_y": cells // self.columns})
        rows = [
            (
                reverse_complement(self.reference.fetch(p.blocks, p.strand, p.contig)).decode(),
                *(p.contig, ",".join(f"{start + 1}-{end}" for start, end in p.blocks), p.strand),
            )
            for p in self.probes
        ]
        return table.join(pd.DataFrame(rows, self.cells, ["probe_sequence", "seqname", "alignments", "strand"]))

    def write_probes(self, folder: Path) -> list[Path]:
        """An exon table and a junction table, as for HTA 2.0: the second names contigs without `chr`."""
        table, paths = self.table(), [folder / "exon_probes.txt", folder / "junction_probes.txt"]
        spliced = table["alignments"].str.contains(",", na=False)
        exons = table[~spliced].join(table["alignments"].str.extract(r"(?P<start>\d+)-(?P<stop>\d+)"))
        exons.drop(columns="alignments").to_csv(paths[0], sep="\t", index=False, na_rep="---")
        junctions = table[spliced].assign(seqname=table["seqname"].str.removeprefix("chr"))
        junctions.to_csv(paths[1], sep="\t", index=False)
        return paths


def design_chip(reference: Reference, columns: int, seed: int = 0) -> Chip:
    random, probes = np.random.RandomState(seed), []
    for gene in by_gene(reference.transcripts).values():
        windows = [{cut(t.exons, i, i + LENGTH) for i in range(t.length - LENGTH + 1)} for t in gene]
        for blocks in sorted(set().union(*windows)):
            if (blocks[0][1] - blocks[0][0] in (10, 12, 13, 15)) if len(blocks) > 1 else blocks[0][0] % SPACING == 0:
                holders = tuple(t.id for t, own in zip(gene, windows, strict=True) if blocks in own)
                probes.append(Probe(gene[0].contig, gene[0].strand, blocks, holders))
    rows = 3 * len(probes) // (2 * columns) + 1
    cells = random.permutation(columns * rows)[: len(probes)]
    return Chip(reference, columns, rows, probes, cells, random.lognormal(0, 0.6, len(probes)))


def write_cel(path: Path, values: np.ndarray, columns: int, kind: str = "calvin", name: str = "Sim-1") -> Path:
    """`kind` is text, binary or calvin. The file is gzipped if its name says so."""
    content = {"text": _text, "binary": _binary, "calvin": _calvin}[kind](values, columns, len(values) // columns, name)
    path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)
    return path


def _header(columns: int, rows: int, name: str) -> str:
    return f"Cols={columns}\nRows={rows}\nDatHeader=[0..65535]  scan 1:CLS=9 RWS=9 \x14 {name}.1sq \x14\n"


def _text(values: np.ndarray, columns: int, rows: int, name: str) -> bytes:
    text = f"[CEL]\nVersion=3\n\n[HEADER]\n{_header(columns, rows, name)}\n[INTENSITY]\nNumberCells={len(values)}\n"
    text += "CellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n"
    text += "".join(f"{i % columns:3}\t{i // columns:3}\t{v:.1f}\t5.0\t 16\n" for i, v in enumerate(values.tolist()))
    return (text + "\n[MASKS]\nNumberCells=0\nCellHeader=X\tY\n").replace("\n", "\r\n").encode()


def _binary(values: np.ndarray, columns: int, rows: int, name: str) -> bytes:
    cells = np.zeros(len(values), "<f4,<f4,<i2")
    cells["f0"] = values
    texts = b"".join(struct.pack("<i", len(t)) + t for t in (_header(columns, rows, name).encode(), b"Percentile", b""))
    return struct.pack("<5i", 64, 4, rows, columns, len(values)) + texts + bytes(16) + cells.tobytes()


def _calvin(values: np.ndarray, columns: int, rows: int, name: str) -> bytes:
    def number(value: int) -> bytes:
        return struct.pack(">I", value)

    def text(content: bytes) -> bytes:
        return number(len(content)) + content

    def wide(content: str) -> bytes:
        return number(len(content)) + content.encode("utf-16-be")

    parameters = {"cel-rows": number(rows), "cel-cols": number(columns), "array-type": name.encode("utf-16-be")}
    header = text(b"affymetrix-calvin-intensity") + text(b"id") + wide("") + wide("en-US") + number(len(parameters))
    header += b"".join(
        wide(f"affymetrix-{k}") + text(v + bytes(12)) + wide("text/plain") for k, v in parameters.items()
    )
    sets = {"Intensity": (6, values.astype(">f4")), "StdDev": (6, (values / 10).astype(">f4"))}
    sets["Pixel"] = 2, np.full(len(values), 16, ">i2")
    group = 10 + len(header) + 4
    content = b"\x3b\x01" + number(1) + number(group) + header + number(0)
    content += number(0) + number(group + 16) + number(len(sets)) + wide("")
    for title, (code, cells) in sets.items():
        about = wide(title) + number(0) + number(1) + wide(title) + bytes([code]) + number(cells.itemsize)
        first = len(content) + 8 + len(about) + 4
        content += number(first) + number(first + cells.nbytes) + about + number(len(cells)) + cells.tobytes()
    return content
