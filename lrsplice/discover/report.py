"""The report on long reads: where they went, what they look like, and the isoforms that they gave."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lrsplice.discover.explain.reasons import reason
from lrsplice.discover.fusions.report import add_fusions
from lrsplice.discover.output.read_stats import FULL_LENGTH
from lrsplice.discover.report_charts import read_charts, saturation_chart
from lrsplice.draw.pca import FEWEST_SAMPLES, PCA_ROWS, pca_picture
from lrsplice.draw.report import SHALLOW, Bars, Fold, Part, Report, Table, Text, shallow, shown
from lrsplice.draw.words import spoken
from lrsplice.graph.classify import CATEGORIES, FULL, INCOMPLETE
from lrsplice.runtime.messages import counted, examples
from lrsplice.stats.components import STEADY_READS, most_variable, principal_components
from lrsplice.store.discovery import FATES, DiscoveryFolder

LEAST_ASSIGNED, MOST_UNMAPPED, MOST_ERRORS, MOST_PRIMED = 0.6, 0.2, 0.2, 0.2
SHORTEST_REACH, LEAST_FULL_LENGTH = 1000, 0.5
FEWEST_TO_JUDGE = 50  # reads of a sample
COPIES = ["umi_duplicate", "duplex_parent"]  # of a molecule that another read stands for, so they are no loss
_REJECTIONS = {
    "start_truncation": "truncated at the 5′ end",
    "end_truncation": "truncated at the 3′ end",
    "end_priming": "internal priming",
    "start_unspliced": "unspliced RNA",
    "end_unspliced": "unspliced RNA",
    "unspliced": "unspliced RNA",
    "recombination": "template switching",
}


def discovery_report(folder: DiscoveryFolder) -> str:
    """The page that `discover` writes beside its tables."""
    report = Report()
    add_discovery(report, folder)
    if pca := discovery_pca(folder):
        report.sections["Samples"] = pca
    return report.html()


def add_discovery(report: Report, folder: DiscoveryFolder, groups: Mapping[str, str] | None = None) -> None:
    """`groups` are those of the samples, if they were compared."""
    summary, samples = folder.summary, _samples(folder)
    molecules, assigned = samples["molecules"].sum(), summary["reads"].get("assigned", 0)
    unit = "long read" if molecules == summary["total_reads"] else "molecule"
    report.numbers += [
        (f"{summary['isoforms']:,}", f"isoforms in {counted(summary['genes'], 'gene')}"),
        (f"{assigned / max(molecules, 1):.0%}", f"of {counted(molecules, unit)} fit an isoform"),
    ]
    if cells := summary.get("cells"):
        report.numbers.append((f"{sum(cells.values()):,}", "cell barcodes"))
    report.warnings += _warnings(report, folder, samples)
    add_fusions(report, folder)
    report.add("Long reads", *_reads(folder, samples, groups or {}))
    if summary["isoforms"]:
        report.add("Isoforms", *[Text(_finding(folder))] * bool(report.headline), *_isoforms(folder))
    report.headline = report.headline or _finding(folder)
    report.methods.append(_methods(summary))
    report.options["discover"] = summary["options"]


def _samples(folder: DiscoveryFolder) -> pd.DataFrame:
    """Each sample's profile, its reads and molecules, the share of each fate, and what was observed of its reads."""
    profiles = pd.DataFrame.from_dict(folder.summary["samples"], orient="index")
    fates = pd.DataFrame(profiles.pop("reads").tolist(), profiles.index)
    fates = fates.reindex(columns=list(dict.fromkeys([*FATES, "unmapped", *COPIES, *fates]))).fillna(0)
    reads, fates = fates.sum(axis=1), fates.drop(columns=COPIES)
    molecules = fates.sum(axis=1)
    samples = profiles.assign(reads=reads, molecules=molecules).join(fates.div(molecules.clip(lower=1), axis=0))
    if folder.read_stats is None:
        return samples
    sums = folder.read_stats.droplevel(1).T
    return samples.assign(
        mean_length=sums["bases"] / sums["reads"],
        error_rate=sums["errors"] / sums["bases"],
        full_length=sums["full_length"] / sums["assigned"],
        with_tail=sums["with_tail"] / sums["assigned"],
    )


def _flagged(folder: DiscoveryFolder, flag: str) -> pd.Series:
    return folder.isoforms["flags"].fillna("").str.contains(flag)


def _primed_share(folder: DiscoveryFolder) -> float:
    reads = folder.isoforms["reads"]
    return reads[_flagged(folder, "a_rich_end")].sum() / max(reads.sum(), 1)


def _finding(folder: DiscoveryFolder) -> str:
    summary, sizes = folder.summary, folder.isoforms["gene_id"].value_counts()
    words = (
        f"The long reads of {counted(len(summary['samples']), 'sample')} "
        f"{'were counted on' if summary['options']['known_only'] else 'show'} {counted(summary['isoforms'], 'isoform')}"
        f", {summary['mono_exon_isoforms']:,} of them with one exon. "
        f"There are several isoforms in {(sizes > 1).sum():,} of {counted(len(sizes), 'gene')}."
    )
    if (classes := summary["categories"]) and not summary["options"]["known_only"]:
        known = classes.get(FULL, 0) + classes.get(INCOMPLETE, 0)
        words += f" The annotation lacks {summary['isoforms'] - known:,} of the isoforms."
    return words


def _warnings(report: Report, folder: DiscoveryFolder, samples: pd.DataFrame) -> list[str]:
    unmapped, enough = samples["unmapped"] > MOST_UNMAPPED, samples["molecules"] >= FEWEST_TO_JUDGE
    # The aligner has warned of the worst samples already.
    said = [warning.rpartition(": ")[0] for warning in report.warnings if "reads aligned to the genome" in warning]
    truncated = (samples["mean_reach"] < SHORTEST_REACH) & (samples.get("full_length", 0) < LEAST_FULL_LENGTH)
    checks = {
        f"Over {MOST_UNMAPPED:.0%} of the long reads do not align in {{}}. Check the genome, and look for "
        "contamination.": unmapped & ~samples.index.isin(said),
        f"Under {LEAST_ASSIGNED:.0%} of the long reads fit an isoform in {{}}. Low depth, pre-mRNA or DNA can cause "
        "this; the section on long reads shows where the others went.": (samples["assigned"] < LEAST_ASSIGNED)
        & ~unmapped,
        f"The error rate is over {MOST_ERRORS:.0%} in {{}}. Check that the genome is of this species, and that the "
        "basecaller's model suits the flow cell.": enough & (samples["error_rate"] > MOST_ERRORS),
        "Many long reads are truncated at the 5′ end in {}. The RNA may be degraded, and long isoforms may be "
        "missed.": enough & truncated,
        f"Libraries of long reads under {SHALLOW:.0%} of the median size: {{}}.": shallow(samples["molecules"]),
    }
    found = [words.format(examples(list(samples.index[hit]))) for words, hit in checks.items() if hit.any()]
    if not folder.summary["isoforms"]:
        found.insert(0, "No isoform was found. Check that the reads are of RNA, and of this genome.")
    if (share := _primed_share(folder)) > MOST_PRIMED:
        found.append(
            f"{share:.0%} of the counted reads are of isoforms that end before a run of A in the genome, perhaps by "
            "internal priming. They have the flag a_rich_end in isoforms.tsv."
        )
    return found


def _reads(folder: DiscoveryFolder, samples: pd.DataFrame, groups: Mapping[str, str]) -> list[Part]:
    by_size = sorted(folder.summary["reads"].items(), key=lambda item: -item[1])
    fates = {FATES.get(fate, spoken(fate)): n for fate, n in by_size}
    colours = dict.fromkeys(fates, "grey") | {FATES["assigned"]: "blue"}
    bars = Bars("Where the long reads went", fates, "assignments.tsv.gz gives the fate of every read.", colours)
    samples = samples.sort_values("assigned", kind="stable")
    table = pd.DataFrame({"Sample": samples.index, "Reads": shown(samples["reads"], "{:,.0f}")})
    note = ""
    if (samples["molecules"] < samples["reads"]).any():
        table["Molecules"] = shown(samples["molecules"], "{:,.0f}")
        note = "Shares are of molecules. "
    table["Fit an isoform"] = shown(samples["assigned"], "{:.1%}")
    table["Unmapped"] = shown(samples["unmapped"], "{:.1%}")
    if folder.read_stats is None:
        lack = Text("This discovery is of an earlier version, which did not record the reads' lengths and coverage.")
        return [bars, Table("By sample, the least assigned first", table, note), lack]
    table["Mean length (nt)"] = shown(samples["mean_length"], "{:,.0f}")
    table["Error rate"] = shown(samples["error_rate"], "{:.1%}")
    table["Full length"] = shown(samples["full_length"], "{:.0%}")
    table["Poly(A) tail seen"] = shown(samples["with_tail"], "{:.0%}")
    note += (
        f"The last two columns are shares of the reads that fit an isoform. A full-length read covers "
        f"{FULL_LENGTH:.0%} of its isoform or more. Many protocols trim the tails, which does no harm."
    )
    charts = read_charts(folder.read_stats, groups)
    return [*charts, bars, Table("By sample, the least assigned first", table, note)]


def _rejections(folder: DiscoveryFolder) -> list[Part]:
    rejected = pd.Series(folder.summary["rejected_candidates"], dtype=int)
    if rejected.empty:
        return []
    causes = rejected.groupby(lambda name: _REJECTIONS.get(name, spoken(name))).sum()
    counts = causes.sort_values(ascending=False, kind="stable").to_dict()
    note = "lrsplice explain gives the evidence on any one of them."
    return [Bars("Why candidates were rejected", counts, note, dict.fromkeys(counts, "grey"))]


def _binned(values: pd.Series, bins: dict[Any, str]) -> dict[str, float]:
    """`bins` names each bin by its lower bound."""
    return pd.cut(values, [*bins, np.inf], right=False, labels=list(bins.values())).value_counts(sort=False).to_dict()


def _isoforms(folder: DiscoveryFolder) -> list[Part]:
    isoforms, classes = folder.isoforms, folder.summary["categories"]
    reads = {0: "under 5", 5: "5 to 19", 20: "20 to 99", 100: "100 to 999", 1000: "1,000 or more"}
    sizes = {1: "1", 2: "2", 3: "3 or 4", 5: "5 to 9", 10: "10 or more"}
    exons = {1: "1", 2: "2 to 4", 5: "5 to 9", 10: "10 to 19", 20: "20 or more"}
    parts: list[Part] = [
        Bars("Isoforms by their exons", _binned(isoforms["exons"], exons)),
        Bars("Genes by their isoforms", _binned(isoforms["gene_id"].value_counts(), sizes)),
    ]
    if isoforms["confidence"].notna().any():
        chances = {0: "under 0.7", 0.7: "0.7 to 0.9", 0.9: "0.9 to 0.99", 0.99: "0.99 or more"}
        note = "The probability that the intron chain is real."
        parts.insert(0, Bars("Isoforms by confidence", _binned(isoforms["confidence"], chances), note))
    if len(flags := isoforms["flags"].dropna().str.split(",").explode().value_counts().sort_index()):
        counts = {reason("flag", flag).words: n for flag, n in flags.items()}
        parts.append(Bars("Flagged isoforms", counts, "", dict.fromkeys(counts, "orange"), len(isoforms)))
    details = Fold("Confidence, exons, flags and rejected candidates", [*parts, *_rejections(folder)])
    shown_first: list[Part] = [
        saturation_chart(isoforms),
        Bars("Isoforms by their reads", _binned(isoforms["reads"], reads)),
    ]
    if classes:
        counts = {spoken(name): classes[name] for name in CATEGORIES if name in classes}
        colours = {name: "vermilion" for name in counts if name not in (spoken(FULL), spoken(INCOMPLETE))}
        shown_first.append(Bars("Isoforms by class", counts, "Against the annotation, as SQANTI3 names them.", colours))
    return [*shown_first, details]


def _methods(summary: dict[str, Any]) -> str:
    options, program = summary["options"], f"lrsplice {summary['version']}"
    if options["known_only"]:
        return f"Long reads were counted on the annotation's transcripts with {program}, by expectation maximisation."
    guides = ["an annotation"] * options["annotation"] + ["short reads"] * bool(summary["short_read_guided"])
    return (
        f"Isoforms were discovered in long reads with {program}, "
        f"{'guided by ' + ' and '.join(guides) if guides else 'without an annotation'}. Candidates were tested "
        "against truncation, internal priming, unspliced RNA and alignment error, and chosen by an integer programme "
        f"after MErCI (Orabi et al., doi:10.1093/nar/gkac1112). Those with a confidence of at least "
        f"{options['min_confidence']} were kept, and counted by expectation maximisation."
    )


def discovery_pca(folder: DiscoveryFolder) -> list[Part]:
    if len(folder.summary["samples"]) < FEWEST_SAMPLES or not folder.summary["isoforms"]:
        return []
    counts = folder.counts.loc[folder.isoforms["transcript_id"]]
    counts = counts.set_axis(pd.MultiIndex.from_frame(folder.isoforms[["gene_id", "transcript_id"]]))
    totals = counts.groupby(level=0).transform("sum")
    shares = most_variable([counts / totals.where(totals >= STEADY_READS)], PCA_ROWS)
    return [pca_picture(principal_components(shares), None, "isoform shares")] if len(shares) > 1 else []
