"""Cohorts of any size as junction counts, for calibrating and timing the tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.io.annotation import write_gtf
from simulator.reference import Reference

READS = 60  # on a junction of the median gene


@dataclass
class Cohort:
    sheet: Path
    catalog: Path
    molecules: pd.DataFrame  # isoforms × samples, in reads per junction
    switches: dict[str, tuple[str, str]]  # gene -> the falling and the rising isoform


def write_cohort(
    folder: Path, reference: Reference, per_group: int, switched: int = 0, doubled: int = 0, seed: int = 0
) -> Cohort:
    """Controls c1, c2, ... and treated t1, t2, ..., paired by `donor`, whose `sex` alternates.

    The treatment swaps the first two isoforms of the first `switched` genes that have two, and doubles or halves
    the last `doubled` genes. Noise is log-normal and of another size in each gene, so it is no test's own model.
    """
    random, isoforms = np.random.RandomState(seed), reference.transcripts
    gene = pd.factorize(np.array([isoform.gene_id for isoform in isoforms]))[0]
    genes, samples = gene.max() + 1, [f"{group}{i + 1}" for group in "ct" for i in range(per_group)]
    usual = np.tile(random.gamma(1.5, size=(len(gene), 1)), 2)
    level = np.tile(READS * random.lognormal(0, 1.3, (genes, 1)), 2)
    switches = {}
    for first in np.searchsorted(gene, np.flatnonzero(np.bincount(gene) > 1)[:switched]):
        usual[gene == gene[first]] = 1
        usual[first, 0] = usual[first + 1, 1] = 5
        level[gene[first]] = np.maximum(level[gene[first]], READS)
        switches[isoforms[first].gene_id] = isoforms[first].id, isoforms[first + 1].id
    level[genes - doubled :, 1] *= random.choice([0.5, 2], doubled)
    noise = random.lognormal(np.log(0.2), 0.5, (genes, 1))[gene] * random.normal(size=(len(gene), len(samples)))
    shares = pd.DataFrame(
        usual.repeat(per_group, axis=1) * np.exp(noise), [isoform.id for isoform in isoforms], samples
    )
    level = level.repeat(per_group, axis=1) * random.lognormal(0, 0.25, (genes, len(samples)))
    molecules = shares / shares.groupby(gene).transform("sum") * level[gene] * random.lognormal(0, 0.4, len(samples))

    held = [(f"{j.contig}:{j.start}:{j.end + 1}:clu_1_{j.strand}", t.id) for t in isoforms for j in t.junctions]
    means = molecules.loc[[name for _, name in held]].groupby(np.array([junction for junction, _ in held])).sum()
    folder.mkdir(parents=True, exist_ok=True)
    counts = pd.DataFrame(random.poisson(means), means.index, samples)
    counts.to_csv(folder / "perind_numers.counts", sep=" ", index_label=False)
    with (folder / "isoforms.gtf").open("w") as stream:
        write_gtf(stream, isoforms)
    sheet = {"sample": samples, "short_reads": "perind_numers.counts"}
    sheet |= {"condition": np.repeat(["control", "treated"], per_group), "donor": [f"d{s[1:]}" for s in samples]}
    sheet |= {"sex": ["FM"[int(sample[1:]) % 2] for sample in samples]}
    pd.DataFrame(sheet).to_csv(folder / "samples.tsv", sep="\t", index=False)
    return Cohort(folder / "samples.tsv", folder / "isoforms.gtf", molecules, switches)
