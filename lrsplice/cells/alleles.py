"""`alleles`: isoform counts per haplotype, and whether a sample's two haplotypes use different isoforms."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.cells.grouping import group_counts, inflation, molecules_of
from lrsplice.differential.options import FDR, MIN_DELTA, MIN_READS
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import writes
from lrsplice.stats import status
from lrsplice.stats.contingency import Tables, stratified_test
from lrsplice.stats.multiple import q_values
from lrsplice.store.discovery import DiscoveryFolder
from lrsplice.store.results import COLUMNS, Result, check_target, write_result

UNIT = ["sample", "gene_id", "phase_set"]  # haplotype 1 of one phase set has nothing to do with that of the next
EXACT_BEYOND = 1.5  # in z; nearer to the null, the normal approximation does


@checked(FDR, MIN_DELTA, MIN_READS)
@writes("alleles", "discovery", single=True)
def alleles(
    discovery: PathLike | str,
    out: Path | str | None = None,
    *,
    min_reads: int = MIN_READS.default,
    fdr: float = FDR.default,
    min_delta: float = MIN_DELTA.default,
) -> Result:
    """Count each isoform on each haplotype of a discovery's phased reads, and test its usage between the two.

    The table has a row per sample, phase set and isoform. `delta_psi` is the isoform's share of its gene on
    haplotype 2, less that on haplotype 1. Each haplotype needs `min_reads` of the gene.
    """
    folder = DiscoveryFolder(Path(discovery))
    if out:
        check_target(Path(out))
    isoforms = folder.isoforms.set_index("transcript_id")
    parts = [_haplotype_counts(rows[rows["haplotype"] > 0]) for rows in molecules_of(folder)]
    if not any(map(len, parts)):
        raise InputError(
            f"No isoform of {folder.path} has phased reads. Tag them with HP and PS, as whatshap haplotag, LongPhase "
            "and longcallR do, and give that BAM to lrsplice discover."
        )
    table = pd.concat(filter(len, parts), ignore_index=True)
    table = table.join(isoforms[["gene_id", "gene_name", "contig", "start", "end", "strand"]], on="event_id")
    table = _tested(table.sort_values([*UNIT, "event_id"], ignore_index=True), min_reads)
    table["changing"] = (table["q_value"] < fdr) & (table["delta_psi"].abs() >= min_delta)
    table = _with_counterparts(table).assign(event_type="isoform")
    own = "sample phase_set gene_name gene_q_value psi_hap1 psi_hap2 reads_hap1 reads_hap2 unique_hap1 unique_hap2"
    info = {"method": "alleles", "kind": "isoform", "samples": sorted(set(table["sample"])), "contrast": "hap2 - hap1"}
    info["options"] = {"fdr": fdr, "min_delta": min_delta, "min_reads": min_reads}  # type: ignore[assignment]
    result = Result(table[COLUMNS + own.split()].sort_values("p_value", kind="stable", ignore_index=True), info)
    if out:
        write_result(result, out)
    return result


def _haplotype_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each isoform that has molecules in a phase set of a sample."""
    tables = []
    for sample, own in rows.groupby("sample", observed=True):
        phase_set, names = pd.factorize(own["phase_set"].astype(str))
        found = group_counts(own, 2 * phase_set + own["haplotype"].to_numpy() - 1, 2 * len(names))
        block, isoform = np.nonzero(found.molecules[::2] + found.molecules[1::2] >= 0.005)
        columns = {"sample": sample, "phase_set": names[block], "event_id": found.isoforms[isoform]}
        for haplotype in 1, 2:
            at = 2 * block + haplotype - 1, isoform
            columns[f"reads_hap{haplotype}"] = found.molecules[at].round(2)
            columns[f"unique_hap{haplotype}"] = found.unique[at].astype(int)
            columns[f"withheld{haplotype}"] = found.withheld[at]
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables) if tables else pd.DataFrame()


def _tested(table: pd.DataFrame, min_reads: int) -> pd.DataFrame:
    """Fisher's test of an isoform against the rest of its gene, on the unambiguous reads that its own are worth."""
    units = table.groupby(UNIT)
    reads = table[["reads_hap1", "reads_hap2"]].to_numpy()
    totals = units[["reads_hap1", "reads_hap2"]].transform("sum").to_numpy()
    shares = reads / np.where(totals > 0, totals, np.nan)
    discount = inflation(reads, totals, table[["withheld1", "withheld2"]].to_numpy())
    own, rest = np.rint(reads / discount), np.rint((totals - reads) / discount)
    statuses = np.full(len(table), status.TESTED, object)
    statuses[np.minimum(reads.sum(axis=1), (totals - reads).sum(axis=1)) < min_reads / 2] = status.FEW_READS
    statuses[units["event_id"].transform("size") == 1] = status.ONE_ISOFORM
    statuses[totals.min(axis=1) < min_reads - 0.05] = status.FEW_READS
    made, p = statuses == status.TESTED, np.full(len(table), np.nan)
    margins = own[:, 0], own[:, 0] + rest[:, 0], own.sum(axis=1), (own + rest).sum(axis=1)
    p[made] = np.nan_to_num(stratified_test(Tables(*(m[made, None] for m in margins)), EXACT_BEYOND)[1], nan=1)
    q, gene_q = np.full((2, len(table)), np.nan)
    unit = units.ngroup().to_numpy()
    for rows in table.groupby("sample").indices.values():
        q[rows], gene_q[rows] = q_values(p[rows], unit[rows] - unit[rows].min())
    table = table.assign(psi_hap1=shares[:, 0], psi_hap2=shares[:, 1], delta_psi=shares[:, 1] - shares[:, 0])
    return table.assign(p_value=p, q_value=q, gene_q_value=gene_q, status=statuses)


def _with_counterparts(table: pd.DataFrame) -> pd.DataFrame:
    """An isoform stands for itself on its side, and the one of its gene that moves most the other way on the other."""
    by_change = table.sort_values("delta_psi", kind="stable").groupby(UNIT)["event_id"]
    rises, falls = table["delta_psi"] > 0, table["delta_psi"] < 0
    return table.assign(
        isoforms_up=table["event_id"].where(rises, by_change.transform("last")).where(rises | falls),
        isoforms_down=table["event_id"].where(falls, by_change.transform("first")).where(rises | falls),
    )
