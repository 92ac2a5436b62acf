"""`motifs`: what lies in the introns around regulated cassette exons."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lrsplice.differential.options import FDR
from lrsplice.draw.options import PLOT_FORMAT, PlotFormat
from lrsplice.draw.style import save_figure
from lrsplice.interpret.modules.summary import compared_groups, find_modules
from lrsplice.interpret.modules.survey import ModuleSettings
from lrsplice.interpret.motifs import counting, flanks
from lrsplice.interpret.motifs.counting import HEXAMERS, WINDOW
from lrsplice.interpret.motifs.figures import hexamer_plot, rna_map_plot
from lrsplice.interpret.motifs.flanks import REGIONS, SITES, Cassette, Finder, cassette_records, exon_sets
from lrsplice.interpret.motifs.options import DISTAL_REACH
from lrsplice.io.contigs import match_contigs
from lrsplice.io.genome import Genome, open_genome
from lrsplice.io.tables import write_table
from lrsplice.model.sequence import MOTIF_STRAND
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import contents_repr, examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import scratch_folder, staged_folder, writes
from lrsplice.stats.multiple import benjamini_hochberg
from lrsplice.store.comparisons import Results
from lrsplice.store.results import Result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)

REGULATED = ("included", "skipped")
FEWEST_EXONS, ADVISED_EXONS = 3, 30
TABLES = ("hexamers", "enrichment", "maps", "exons")
TEST_COLUMNS = "comparison set region exons background_exons share background_share z p_value".split()


class Feature(NamedTuple):
    find: Finder
    window: int


@dataclass(frozen=True)
class Motifs:
    """The tables that `motifs` writes. The first two are sorted best first."""

    hexamers: pd.DataFrame
    enrichment: pd.DataFrame
    maps: pd.DataFrame
    exons: pd.DataFrame

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(FDR, DISTAL_REACH, PLOT_FORMAT)
@writes("motifs", "study results genome peaks", "hexamers.tsv exons.tsv")
def motifs(
    study: Path | str,
    results: Results | Path | str | Result,
    out: Path | str | None = None,
    *,
    genome: Path | str | None = None,
    motif: Sequence[str] = (),
    peaks: Sequence[Path | str] = (),
    fdr: float = FDR.default,
    distal_reach: int = DISTAL_REACH.default,
    plot_format: PlotFormat = PLOT_FORMAT.default,
    threads: int = 1,
) -> Motifs:
    """Find hexamers that mark the introns around regulated cassette exons, and draw RNA maps.

    `results` are tables of `test`, as for `modules`. Maps are drawn for each `motif` (IUPAC letters, or
    NAME=LETTERS) and each BED file of `peaks`; with neither, for the best hexamer if one is significant.
    """
    opened, results = Study(study), [results] if isinstance(results, Path | str | Result) else results
    if not (genome := genome or opened.info.get("genome")) or not results:
        raise InputError("motifs needs a result table and the genome. Give the table after the study, and --genome.")
    with scratch_folder() as scratch:
        sequence = open_genome(Path(genome), scratch)
        features = _features(motif, [Path(path) for path in peaks], sequence)
        found = find_modules(opened, compared_groups(opened, results), ModuleSettings(), Executor(threads))[0]
        exons = exon_sets(found.events("cassette"), found.comparisons)
        contigs = match_contigs(set(exons["contig"]), sequence.lengths.keys(), study, sequence)
        if lost := sorted(set(exons["contig"]) - set(contigs)):
            log.warning("Left out the exons on contigs that %s lacks: %s.", sequence, examples(lost))
            exons = exons[exons["contig"].isin(contigs)].reset_index(drop=True)
        records = cassette_records(opened, exons, contigs)
        _check_build(sequence, records, opened)
        sets = {label: exons[f"{label}_set"].to_numpy(object, na_value="") for label in found.comparisons}
        for label, own in sets.items():
            _announce(label, own)
        hexamers, tests = compare_exons(sequence, records, sets, features, distal_reach, fdr)
        if not features and hexamers["significant"].any():
            features = _features([hexamers["hexamer"][0]], [], sequence)
        result = Motifs(hexamers, tests, _maps(sequence, records, sets, features), exons)
    if out:
        _write(result, features, Path(out), plot_format)
    return result


def compare_exons(
    genome: Genome,
    exons: Sequence[Cassette],
    sets: Mapping[str, np.ndarray],
    features: Mapping[str, Feature],
    reach: int = DISTAL_REACH.default,
    fdr: float = FDR.default,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tests of all hexamers, and those of `features`. `sets` gives each exon's set in each comparison."""
    parts = []
    for region in REGIONS:
        stretches = [flanks.region(genome, exon, region, reach) for exon in exons]
        given = np.array([[own.find(s).any() for own in features.values()] for s in stretches], bool)
        present = np.hstack([counting.hexamer_presence(stretches), given.reshape(len(exons), len(features))])
        for label, name in product(sets, REGULATED):
            rows = np.concatenate([np.flatnonzero(sets[label] == own) for own in (name, "background")])
            rows = counting.independent(stretches, rows)
            regulated = sets[label][rows] == name
            if min(regulated.sum(), (~regulated).sum()) >= FEWEST_EXONS:
                found = counting.enrichment(present[rows], regulated, counting.strata([stretches[row] for row in rows]))
                place = {"name": [*HEXAMERS, *features], "comparison": label, "set": name, "region": region}
                parts.append(pd.DataFrame(place | found))
    table = pd.concat(parts) if parts else pd.DataFrame(columns=["name", *TEST_COLUMNS])
    is_hexamer = table.index < len(HEXAMERS)
    return _called(table[is_hexamer], "hexamer", fdr), _called(table[~is_hexamer], "feature", fdr)


def _called(table: pd.DataFrame, name: str, fdr: float) -> pd.DataFrame:
    table = table.rename(columns={"name": name}).astype({"z": float, "p_value": float}).reset_index(drop=True)
    q = table.groupby("comparison")["p_value"].transform(lambda p: benjamini_hochberg(p.to_numpy()))
    table = table.assign(q_value=q, significant=q < fdr)
    return table.iloc[np.lexsort((-table["z"].abs(), table["p_value"]))].reset_index(drop=True)


def _features(patterns: Sequence[str], files: Sequence[Path], genome: Genome) -> dict[str, Feature]:
    named = [(text.strip(), Feature(flanks.motif_finder(text.rpartition("=")[2].strip()), WINDOW)) for text in patterns]
    for path in files:
        peaks = counting.read_peaks(path)
        contigs = match_contigs({contig for contig, _ in peaks}, genome.lengths.keys(), path, genome)
        if lost := sorted({contig for contig, _ in peaks} - set(contigs)):
            log.warning("%s: left out the peaks on contigs that %s lacks (%s).", path, genome, examples(lost))
        placed = {(contigs[contig], strand): own for (contig, strand), own in peaks.items() if contig in contigs}
        unique = sum(other.name == path.name for other in files) == 1
        named.append((path.name if unique else str(path), Feature(flanks.peak_finder(placed), 1)))
    return dict(named)


def _check_build(genome: Genome, exons: Sequence[Cassette], study: Study) -> None:
    introns = [sorted(map(abs, exon.bounds[1:3])) for exon in exons[:500]]
    usual = sum(genome.motif(exon.contig, *own) in MOTIF_STRAND for exon, own in zip(exons, introns, strict=False))
    if len(introns) >= FEWEST_EXONS and 2 * usual < len(introns):
        raise InputError(
            f"Only {usual} of {len(introns)} introns of {study.path} have a splice motif in {genome}. "
            "Give the genome that the reads were aligned to."
        )


def _announce(label: str, sets: np.ndarray) -> None:
    up, down, quiet = (np.count_nonzero(sets == name) for name in (*REGULATED, "background"))
    log.info("%s: %d cassette exons are more included, %d more skipped and %d unchanged.", label, up, down, quiet)
    if min(max(up, down), quiet) < ADVISED_EXONS:
        log.warning("%s: with fewer than %d exons in a set, few motifs can be found.", label, ADVISED_EXONS)


def _maps(
    genome: Genome, exons: Sequence[Cassette], sets: Mapping[str, np.ndarray], features: Mapping[str, Feature]
) -> pd.DataFrame:
    columns, parts = "comparison feature set site position share exons".split(), []
    for i, site in enumerate(SITES if features else ()):
        stretches = [flanks.around_site(genome, exon, i, WINDOW) for exon in exons]
        before = flanks.PROXIMAL if i % 2 else flanks.EXONIC
        positions = np.concatenate([np.arange(-before, 0), np.arange(flanks.PROXIMAL + flanks.EXONIC - before) + 1])
        for label, name, title in product(sets, (*REGULATED, "background"), features):
            if chosen := [stretches[row] for row in np.flatnonzero(sets[label] == name)]:
                share, reaching = (own[WINDOW:-WINDOW] for own in counting.rna_map(chosen, *features[title]))
                cells = label, title, name, site, positions, share.round(5), reaching
                parts.append(pd.DataFrame(dict(zip(columns, cells, strict=True))))
    return pd.concat(parts or [pd.DataFrame(columns=columns)], ignore_index=True)


def _write(found: Motifs, features: Mapping[str, Feature], out: Path, suffix: str) -> None:
    with staged_folder(out) as folder:
        for name in TABLES:
            write_table(getattr(found, name), folder / f"{name}.tsv")
        figures = [
            (f"{label} hexamers", hexamer_plot(own, label)) for label, own in found.hexamers.groupby("comparison")
        ]
        for (label, name), own in found.maps.groupby(["comparison", "feature"]):
            measure = f"a match in a {WINDOW}-nt window" if features[name].window > 1 else "a peak"
            figures.append((f"{label} map {name}", rna_map_plot(own, f"{label}: {name}", f"Share with {measure}")))
        (folder / "plots").mkdir()
        for title, figure in figures:
            stem = re.sub(r"[^A-Za-z0-9-]+", "_", title)[:150]
            while (path := folder / "plots" / f"{stem}.{suffix}").exists():
                stem += "_"
            save_figure(figure, path)
