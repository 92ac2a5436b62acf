"""The report on long reads: where they went, how they break off, and the isoforms that they gave."""

from typing import Any

import numpy as np
import pandas as pd

from lrsplice.discover.explain.reasons import reason
from lrsplice.discover.fusions.report import add_fusions
from lrsplice.draw.pca import FEWEST_SAMPLES, PCA_ROWS, pca_picture
from lrsplice.draw.report import SHALLOW, Bars, Part, Report, Table, Text, shallow, shown
from lrsplice.draw.words import spoken
from lrsplice.graph.classify import CATEGORIES, FULL, INCOMPLETE
from lrsplice.runtime.messages import counted, examples
from lrsplice.stats.components import STEADY_READS, most_variable, principal_components
from lrsplice.store.discovery import FATES, DiscoveryFolder

LEAST_ASSIGNED, MOST_UNMAPPED, MOST_ERRORS, MOST_PRIMED = 0.6, 0.2, 0.12, 0.1
SHORTEST_REACH = 1000
SPAN = 2000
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


def add_discovery(report: Report, folder: DiscoveryFolder) -> None:
    summary, samples = folder.summary, _samples(folder.summary)
    total, assigned = summary["total_reads"], summary["reads"].get("assigned", 0)
    report.numbers += [
        (f"{summary['isoforms']:,}", f"isoforms in {counted(summary['genes'], 'gene')}"),
        (f"{assigned / max(total, 1):.0%}", f"of {counted(total, 'long read')} fit an isoform"),
    ]
    report.findings.append(_finding(folder))
    report.warnings += _warnings(folder, samples)
    report.sections["Reads"] = _reads(summary, samples)
    report.sections["Truncation and priming"] = _artefacts(folder, samples)
    if summary["isoforms"]:
        report.sections["Isoforms"] = _isoforms(folder)
    add_fusions(report, folder)
    report.methods.append(_methods(summary))
    report.options["discover"] = summary["options"]


def _samples(summary: dict[str, Any]) -> pd.DataFrame:
    """Each sample's profile, its number of reads, and the share of each fate."""
    profiles = pd.DataFrame.from_dict(summary["samples"], orient="index")
    fates = pd.DataFrame(profiles.pop("reads").tolist(), profiles.index)
    fates = fates.reindex(columns=list(dict.fromkeys([*FATES, "unmapped", *fates]))).fillna(0)
    reads = fates.sum(axis=1)
    return profiles.assign(reads=reads).join(fates.div(reads.clip(lower=1), axis=0))


def _flagged(folder: DiscoveryFolder, flag: str) -> pd.Series:
    return folder.isoforms["flags"].fillna("").str.contains(flag)


def _primed_share(folder: DiscoveryFolder) -> float:
    reads = folder.isoforms["reads"]
    return reads[_flagged(folder, "a_rich_end")].sum() / max(reads.sum(), 1)


def _finding(folder: DiscoveryFolder) -> str:
    summary, sizes = folder.summary, folder.isoforms["gene_id"].value_counts()
    words = (
        f"Long reads of {counted(len(summary['samples']), 'sample')} "
        f"{'were counted on' if summary['options']['known_only'] else 'gave'} {counted(summary['isoforms'], 'isoform')}"
        f", {summary['mono_exon_isoforms']:,} of them with one exon. "
        f"Genes with several isoforms: {(sizes > 1).sum():,}."
    )
    if classes := summary["categories"]:
        known = classes.get(FULL, 0) + classes.get(INCOMPLETE, 0)
        words += f" Isoforms that the annotation lacks: {summary['isoforms'] - known:,}."
    return words


def _warnings(folder: DiscoveryFolder, samples: pd.DataFrame) -> list[str]:
    unmapped, reach = samples["unmapped"] > MOST_UNMAPPED, samples["mean_reach"]
    checks = {
        f"Over {MOST_UNMAPPED:.0%} of the long reads do not align in {{}}. Check the genome, and look for "
        "contamination.": unmapped,
        f"Under {LEAST_ASSIGNED:.0%} of the long reads fit an isoform in {{}}. Low depth, pre-mRNA or DNA can cause "
        "this; the section on reads shows where the others went.": (samples["assigned"] < LEAST_ASSIGNED) & ~unmapped,
        f"The error rate is over {MOST_ERRORS:.0%} in {{}}, so close splice sites cannot be told apart. A newer "
        "basecaller or short reads would help.": samples["error_rate"] > MOST_ERRORS,
        f"Reads break off within {SHORTEST_REACH:,} nt on average in {{}}. The RNA may be degraded, and long isoforms "
        "will be missed.": reach < SHORTEST_REACH,
        f"Libraries of long reads under {SHALLOW:.0%} of the median size: {{}}.": shallow(samples["reads"]),
    }
    found = [words.format(examples(list(samples.index[hit]))) for words, hit in checks.items() if hit.any()]
    if not folder.summary["isoforms"]:
        found.insert(0, "No isoform was found. Check that the reads are of RNA, and of this genome.")
    if (share := _primed_share(folder)) > MOST_PRIMED:
        found.append(
            f"{share:.0%} of the counted reads are of isoforms that end before genomic A, perhaps by internal "
            "priming. They have the flag a_rich_end in isoforms.tsv."
        )
    return found


def _reads(summary: dict[str, Any], samples: pd.DataFrame) -> list[Part]:
    fates = {FATES.get(fate, spoken(fate)): n for fate, n in sorted(summary["reads"].items(), key=lambda x: -x[1])}
    colours = dict.fromkeys(fates, "grey") | {FATES["assigned"]: "blue"}
    samples = samples.sort_values("assigned", kind="stable")
    titles = {
        "assigned": "Assigned",
        "no_isoform": "Fit no isoform",
        "unresolved_junction": "Unplaced junction",
        "unspliced": "Unspliced",
    }
    table = pd.DataFrame({"Sample": samples.index, "Reads": shown(samples["reads"], "{:,.0f}")})
    for fate, title in titles.items():
        table[title] = shown(samples[fate], "{:.1%}")
    table["Unmapped or set aside"] = shown((1 - samples[list(titles)].sum(axis=1)).clip(lower=0), "{:.1%}")
    return [
        Bars("Where the long reads went", fates, "assignments.tsv.gz gives the fate of every read.", colours),
        Table("By sample, the least assigned first", table),
    ]


def _artefacts(folder: DiscoveryFolder, samples: pd.DataFrame) -> list[Part]:
    samples = samples.sort_values("mean_reach", kind="stable")
    table = pd.DataFrame(
        {
            "Sample": samples.index,
            "Orientation": samples["orientation"],
            "Error rate": shown(samples["error_rate"], "{:.1%}"),
            "Mean reach (nt)": shown(samples["mean_reach"], "{:,}"),
            f"Reach {SPAN:,} nt": shown(np.exp(-SPAN / samples["mean_reach"]), "{:.0%}"),
            "With a poly(A) tail": shown(samples["tail_rate"], "{:.0%}"),
        }
    )
    note = "Reach is how far a read would run from the 3′ end of an endless RNA before it breaks off, as estimated."
    rejected = pd.Series(folder.summary["rejected_candidates"], dtype=int)
    causes = rejected.groupby(lambda name: _REJECTIONS.get(name, spoken(name))).sum()
    primed = _flagged(folder, "a_rich_end").sum()
    parts: list[Part] = [
        Text(
            f"Candidates rejected as truncated reads: {rejected.filter(like='truncation').sum():,}; as internal "
            f"priming: {rejected.get('end_priming', 0):,}. Reported isoforms that end before genomic A: {primed:,}, "
            f"with {_primed_share(folder):.1%} of the counted reads."
        ),
        Table("By sample, the most truncated first", table, note, words=2),
    ]
    if len(causes):
        counts = causes.sort_values(ascending=False, kind="stable").to_dict()
        note = "lrsplice explain gives the evidence on any one of them."
        parts.append(Bars("Why candidates were rejected", counts, note, dict.fromkeys(counts, "grey")))
    return parts


def _binned(values: pd.Series, bins: dict[Any, str]) -> dict[str, float]:
    """`bins` names each bin by its lower bound."""
    return pd.cut(values, [*bins, np.inf], right=False, labels=list(bins.values())).value_counts(sort=False).to_dict()


def _isoforms(folder: DiscoveryFolder) -> list[Part]:
    isoforms, classes = folder.isoforms, folder.summary["categories"]
    reads = {0: "under 5", 5: "5 to 19", 20: "20 to 99", 100: "100 to 999", 1000: "1,000 or more"}
    sizes = {1: "1", 2: "2", 3: "3 or 4", 5: "5 to 9", 10: "10 or more"}
    exons = {1: "1", 2: "2 to 4", 5: "5 to 9", 10: "10 to 19", 20: "20 or more"}
    parts: list[Part] = [
        Bars("Isoforms by their reads", _binned(isoforms["reads"], reads)),
        Bars("Isoforms by their exons", _binned(isoforms["exons"], exons)),
        Bars("Genes by their isoforms", _binned(isoforms["gene_id"].value_counts(), sizes)),
    ]
    if isoforms["confidence"].notna().any():
        chances = {0: "under 0.7", 0.7: "0.7 to 0.9", 0.9: "0.9 to 0.99", 0.99: "0.99 or more"}
        note = "The probability that the intron chain is real."
        parts.insert(1, Bars("Isoforms by confidence", _binned(isoforms["confidence"], chances), note))
    if len(flags := isoforms["flags"].dropna().str.split(",").explode().value_counts().sort_index()):
        counts = {reason("flag", flag).words: n for flag, n in flags.items()}
        parts.append(Bars("Flagged isoforms", counts, "", dict.fromkeys(counts, "orange"), len(isoforms)))
    if not classes:
        return [Text("No annotation was given, so the isoforms have no classes."), *parts]
    counts = {spoken(name): classes[name] for name in CATEGORIES if name in classes}
    colours = {name: "vermilion" for name in counts if name not in (spoken(FULL), spoken(INCOMPLETE))}
    return [Bars("Isoforms by class", counts, "Against the annotation, as SQANTI3 names them.", colours), *parts]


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
