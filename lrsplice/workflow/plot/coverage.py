"""The samples' coverage of a region, from the scans that the study was made of."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lrsplice.io.contigs import examples, match_contigs
from lrsplice.io.short.stored import open_scan
from lrsplice.measure.study import Study
from lrsplice.model.scan import FileScan
from lrsplice.runtime.progress import track

log = logging.getLogger(__name__)


def mean_depths(
    study: Study, members: Mapping[str, Sequence[str]], contig: str, strand: str, bins: np.ndarray, folder: Path | None
) -> dict[str, np.ndarray]:
    """Per group, the mean fragments over each bin. A group of which any sample has no coverage is absent."""
    libraries = study.libraries("short")
    covered = libraries[libraries["has_coverage"]]
    folders = [folder] if folder else [study.path / "scans", study.path.parent / "scans"]
    paths = (path for own in folders if len(covered) for path in sorted(own.glob("*.scan")))
    stored = {scan.info.fingerprint: scan for scan in map(open_scan, paths)}
    depths, lost = {}, []
    for group, samples in members.items():
        if not set(samples) <= set(covered.index):
            continue
        files = [(name, file) for name in samples for file in covered.at[name, "scans"]]
        if absent := [name for name, file in files if file["fingerprint"] not in stored]:
            lost += absent
            continue
        depths[group] = np.zeros(len(bins) - 1)
        for name, file in track(files, "Reading coverage", len(files)):
            scan = stored[file["fingerprint"]]
            names = match_contigs([contig], scan.info.lengths or [contig], study.path, scan.info)
            if coverage := FileScan(scan, names, file["library"]).coverage(contig):
                depth = coverage.mean_depth(bins[:-1], bins[1:], strand)
                depths[group] += depth * covered.at[name, "kept"] / len(samples)
    if lost:
        log.warning("Coverage is left out: %s lacks the scans of %s. See --scans.", folders[0], examples(lost))
    return depths
