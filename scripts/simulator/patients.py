"""Cohorts with hidden batches, in which single samples have aberrant splicing."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.model.transcript import Transcript, by_gene
from simulator.reference import Reference

BATCHES, BATCH_GENES, BATCH_SD = 3, 0.3, 0.5  # each batch moves the isoforms of this share of genes, in log units


class Patients(NamedTuple):
    isoforms: list[Transcript]  # the reference's, then the patients' private ones
    molecules: pd.DataFrame  # isoforms × samples: the expected reads of an isoform, or of each of its junctions
    planted: pd.DataFrame  # sample, gene_id, isoform, private, reads (of the gene)


def draw_patients(
    reference: Reference, samples: int, outliers: int, reads: float = 60, delta: float = 0.3, seed: int = 0
) -> Patients:
    """Each outlier is in a gene of its own, in a sample with 30 reads or more of it. `reads` is the median gene's.

    An isoform gains `delta` of the gene. Every second one is private: it skips an exon that no other isoform does.
    """
    random, genes = np.random.RandomState(seed), by_gene(reference.transcripts)
    names, batch = [f"s{number + 1:02}" for number in range(samples)], random.randint(BATCHES, size=samples)
    depth, isoforms, rows, planted = random.lognormal(0, 0.3, samples), list(reference.transcripts), {}, []
    for gene in random.permutation(list(genes)):
        own = genes[gene]
        shifts = random.normal(0, BATCH_SD, (len(own), BATCHES)) * (random.rand(BATCHES) < BATCH_GENES)
        noise = random.lognormal(np.log(0.2), 0.5) * random.normal(size=(len(own), samples))
        shares = -np.sort(-random.gamma(1.0, size=len(own)))[:, None] * np.exp(shifts[:, batch] + noise)
        shares /= shares.sum(axis=0)
        level = reads * random.lognormal(0, 1.0) * depth * random.lognormal(0, 0.25, samples)
        if len(planted) < outliers and len(own) > 1 and (level >= 30).any():
            sample, private = random.choice(np.flatnonzero(level >= 30)), len(planted) % 2 == 0
            if private:
                own, shares = [*own, _skipping(own, random)], np.vstack([shares, np.zeros(samples)])
                isoforms.append(own[-1])
            # Junction counts cannot show an isoform that only retains an intron.
            row = max(i for i, isoform in enumerate(own) if not set(isoform.introns) <= set(own[0].introns))
            others = np.arange(len(own)) != row
            shares[others, sample] *= max(0, 1 - delta / shares[others, sample].sum())
            shares[row, sample] += delta
            planted.append((names[sample], gene, own[row].id, private, level[sample]))
        rows |= dict(zip((isoform.id for isoform in own), shares * level, strict=True))
    molecules = pd.DataFrame(rows, names).T.loc[[own.id for own in isoforms]]
    return Patients(
        isoforms, molecules, pd.DataFrame(planted, columns=["sample", "gene_id", "isoform", "private", "reads"])
    )


def write_junctions(folder: Path, patients: Patients, seed: int = 0) -> Path:
    """One table of junction counts for all samples, and the sheet, which is returned."""
    held = [
        (f"{j.contig}:{j.start}:{j.end + 1}:clu_1_{j.strand}", t.id) for t in patients.isoforms for j in t.junctions
    ]
    means = patients.molecules.loc[[name for _, name in held]].groupby(np.array([name for name, _ in held])).sum()
    counts = pd.DataFrame(np.random.RandomState(seed).poisson(means), means.index, means.columns)
    folder.mkdir(parents=True, exist_ok=True)
    counts.to_csv(folder / "perind_numers.counts", sep=" ", index_label=False)
    sheet = pd.DataFrame({"sample": means.columns, "short_reads": "perind_numers.counts"})
    sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
    return folder / "samples.tsv"


def _skipping(isoforms: list[Transcript], random: np.random.RandomState) -> Transcript:
    exons, known = isoforms[0].exons, {intron for own in isoforms for intron in own.introns}
    skipped = random.choice([i for i in range(1, len(exons) - 1) if (exons[i - 1][1], exons[i + 1][0]) not in known])
    return replace(
        isoforms[0], id=f"{isoforms[0].gene_id}-private", exons=exons[:skipped] + exons[skipped + 1 :], cds=None
    )
