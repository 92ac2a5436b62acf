"""`motifs`: the splice sites of regulated events, and the motifs and peaks around them."""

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
from lrsplice.interpret.modules.options import MIN_COMPARISONS
from lrsplice.interpret.modules.summary import check_comparisons, compared_groups, find_modules
from lrsplice.interpret.modules.survey import ModuleSettings
from lrsplice.interpret.motifs import counting, flanks
from lrsplice.interpret.motifs.counting import HEXAMERS, WINDOW
from lrsplice.interpret.motifs.figures import hexamer_plot, logo_plot, rna_map_plot, strength_plot
from lrsplice.interpret.motifs.flanks import Finder, Locus
from lrsplice.interpret.motifs.layouts import DOWNSTREAM_START, LAYOUTS, UPSTREAM_END, Layout
from lrsplice.interpret.motifs.options import DISTAL_REACH, EVENT_TYPE, MIN_DELTA, EventType
from lrsplice.interpret.motifs.sets import REGULATED, SHARED, event_sets, in_subset, read_subset, shared_sets
from lrsplice.interpret.motifs.splice_sites import describe_sites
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

FEWEST_EXONS, ADVISED_EXONS = 3, 30
TABLES = ("hexamers", "enrichment", "maps", "exons", "logos", "site_tests")
TEST_COLUMNS = "comparison set region exons background_exons share background_share z p_value".split()


class Feature(NamedTuple):
    find: Finder
    window: int


@dataclass(frozen=True)
class Motifs:
    """The tables that `motifs` writes. Tests are sorted best first, and `exons` has the events of any type."""

    hexamers: pd.DataFrame
    enrichment: pd.DataFrame
    maps: pd.DataFrame
    exons: pd.DataFrame
    logos: pd.DataFrame
    site_tests: pd.DataFrame

    def __repr__(self) -> str:
        return contents_repr(self)


@checked(EVENT_TYPE, MIN_DELTA, MIN_COMPARISONS, FDR, DISTAL_REACH, PLOT_FORMAT)
@writes("motifs", "study results genome peaks subset", "hexamers.tsv exons.tsv")
def motifs(
    study: Path | str,
    results: Results | Path | str | Result,
    out: Path | str | None = None,
    *,
    genome: Path | str | None = None,
    event_type: EventType = EVENT_TYPE.default,
    subset: Path | str | None = None,
    min_delta: float = MIN_DELTA.default,
    min_comparisons: int = MIN_COMPARISONS.default,
    motif: Sequence[str] = (),
    peaks: Sequence[Path | str] = (),
    fdr: float = FDR.default,
    distal_reach: int = DISTAL_REACH.default,
    plot_format: PlotFormat = PLOT_FORMAT.default,
    threads: int = 1,
) -> Motifs:
    """Describe the splice sites of regulated events of one type, find hexamers that mark them, and draw RNA maps.

    `results` are tables of `test`, as for `modules`. With `min_comparisons` above 1, the regulated events are those
    that move the same way in so many comparisons. `subset` is a file of events or genes, outside which no event counts
    as regulated. Maps are drawn for each `motif` (IUPAC letters, or NAME=LETTERS) and each BED file of `peaks`; with
    neither, for the best hexamer if one is significant.
    """
    opened, results = Study(study), [results] if isinstance(results, Path | str | Result) else results
    if not (genome := genome or opened.info.get("genome")) or not results:
        raise InputError("motifs needs a result table and the genome. Give the table after the study, and --genome.")
    layout, listed = LAYOUTS[event_type], read_subset(Path(subset)) if subset else []
    with scratch_folder() as scratch:
        sequence = open_genome(Path(genome), scratch)
        features = _features(motif, [Path(path) for path in peaks], sequence)
        groupings = compared_groups(opened, results)
        check_comparisons(groupings, min_comparisons)
        found = find_modules(opened, groupings, ModuleSettings(strict_delta=min_delta), Executor(threads))[0]
        events, labels = event_sets(found.events(event_type), event_type, found.comparisons), found.comparisons
        contigs = match_contigs(set(opened.genes["contig"]), sequence.lengths.keys(), study, sequence)
        if lost := sorted(set(events["contig"]) - set(contigs)):
            log.warning("Left out the events on contigs that %s lacks: %s.", sequence, examples(lost))
            events = events[events["contig"].isin(contigs)].reset_index(drop=True)
        if min_comparisons > 1:
            events[f"{SHARED}_set"], labels = shared_sets(events, labels, min_comparisons), [SHARED]
        if subset:
            chosen = in_subset(events, listed, Path(subset))
            for column in (f"{label}_set" for label in labels):
                events[column] = events[column].where(chosen | (events[column] == "background"))
        junctions = flanks.study_junctions(opened, contigs)
        loci = flanks.event_loci(events, junctions, contigs)
        _check_build(sequence, loci, opened)
        sets = {label: events[f"{label}_set"].to_numpy(object, na_value="") for label in labels}
        for label, own in sets.items():
            _announce(label, own, layout)
        hexamers, tests = compare_regions(sequence, loci, sets, features, layout, distal_reach, fdr)
        if not features and hexamers["significant"].any():
            features = _features([hexamers["hexamer"][0]], [], sequence)
        measures, logos, site_tests = describe_sites(sequence, loci, sets, layout, junctions)
        maps = _maps(sequence, loci, sets, features, layout)
        result = Motifs(hexamers, tests, maps, events.join(measures), logos, _called(site_tests, "measure", fdr))
    if out:
        _write(result, features, layout, Path(out), plot_format)
    return result


def compare_regions(
    genome: Genome,
    loci: Sequence[Locus],
    sets: Mapping[str, np.ndarray],
    features: Mapping[str, Feature],
    layout: Layout = LAYOUTS["cassette"],
    reach: int = DISTAL_REACH.default,
    fdr: float = FDR.default,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tests of all hexamers, and those of `features`. `sets` gives each event's set in each comparison."""
    parts = []
    for region, which in layout.regions.items():
        stretches = [flanks.region(genome, locus, which, reach) for locus in loci]
        given = np.array([[own.find(s).any() for own in features.values()] for s in stretches], bool)
        present = np.hstack([counting.hexamer_presence(stretches), given.reshape(len(loci), len(features))])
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


def _check_build(genome: Genome, loci: Sequence[Locus], study: Study) -> None:
    introns = [sorted(abs(locus.bounds[i]) for i in (UPSTREAM_END, DOWNSTREAM_START)) for locus in loci[:500]]
    usual = sum(genome.motif(locus.contig, *own) in MOTIF_STRAND for locus, own in zip(loci, introns, strict=False))
    if len(introns) >= FEWEST_EXONS and 2 * usual < len(introns):
        raise InputError(
            f"Only {usual} of {len(introns)} introns of {study.path} have a splice motif in {genome}. "
            "Give the genome that the reads were aligned to."
        )


def _announce(label: str, sets: np.ndarray, layout: Layout) -> None:
    sizes = {name: np.count_nonzero(sets == name) for name in layout.set_titles}
    listed = "; ".join(f"{title.lower()}: {sizes[name]:,}" for name, title in layout.set_titles.items())
    log.info("%s has %s %s (%s).", label, f"{len(sets):,}", layout.noun, listed)
    if min(max(sizes["included"], sizes["skipped"]), sizes["background"]) < ADVISED_EXONS:
        log.warning("%s: with fewer than %d events in a set, few motifs can be found.", label, ADVISED_EXONS)


def _maps(
    genome: Genome,
    loci: Sequence[Locus],
    sets: Mapping[str, np.ndarray],
    features: Mapping[str, Feature],
    layout: Layout,
) -> pd.DataFrame:
    columns, parts = "comparison feature set site position share exons".split(), []
    for site_name, site in layout.sites.items() if features else ():
        stretches = [flanks.around_site(genome, locus, site, WINDOW) for locus in loci]
        before, after = flanks.MAPPED[site.kind]
        for label, name, title in product(sets, layout.set_titles, features):
            if chosen := [stretches[row] for row in np.flatnonzero(sets[label] == name)]:
                share, reaching = (own[WINDOW:-WINDOW] for own in counting.rna_map(chosen, *features[title]))
                cells = label, title, name, site_name, np.r_[-before:0, 1 : after + 1], share.round(5), reaching
                parts.append(pd.DataFrame(dict(zip(columns, cells, strict=True))))
    return pd.concat(parts or [pd.DataFrame(columns=columns)], ignore_index=True)


def _write(found: Motifs, features: Mapping[str, Feature], layout: Layout, out: Path, suffix: str) -> None:
    figures = []
    for label, own in found.hexamers.groupby("comparison"):
        figures.append((f"{label} hexamers", hexamer_plot(own, layout, label)))
    for label, own in found.logos.groupby("comparison"):
        tests = found.site_tests[found.site_tests["comparison"] == label]
        figures.append((f"{label} logos", logo_plot(own, layout, label)))
        figures.append((f"{label} strengths", strength_plot(found.exons, tests, layout, label)))
    for (label, name), own in found.maps.groupby(["comparison", "feature"]):
        measure = f"a match in a {WINDOW}-nt window" if features[name].window > 1 else "a peak"
        figures.append((f"{label} map {name}", rna_map_plot(own, layout, f"{label}: {name}", f"Share with {measure}")))
    with staged_folder(out) as folder:
        for name in TABLES:
            write_table(getattr(found, name), folder / f"{name}.tsv")
        (folder / "plots").mkdir()
        for title, figure in figures:
            stem = re.sub(r"[^A-Za-z0-9-]+", "_", title)[:150]
            while (path := folder / "plots" / f"{stem}.{suffix}").exists():
                stem += "_"
            save_figure(figure, path)
