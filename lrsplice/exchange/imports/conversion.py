"""`import`: another tool's result as one of ours."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lrsplice.exchange.imports.catalog import place_events
from lrsplice.exchange.imports.files import read_foreign
from lrsplice.exchange.imports.samples import name_samples, read_groups
from lrsplice.exchange.imports.tables import result_tables
from lrsplice.runtime.output import note_inputs, writes
from lrsplice.store.results import Result, check_target, write_result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)


@writes("import", "paths samples order isoforms study", single=True)
def import_result(
    paths: Sequence[Path | str] | Path | str,
    out: Path | str | None = None,
    *,
    samples: Path | str | None = None,
    order: Sequence[Path | str] = (),
    groups: Sequence[str] = (),
    compare: str | None = None,
    reference: str | None = None,
    isoforms: Path | str | None = None,
    study: Path | str | None = None,
    method: str | None = None,
    fdr: float = 0.05,
    min_delta: float = 0.05,
    min_reads: int = 10,
) -> Result:
    """Convert one run of LeafCutter, rMATS, MntJULiP or MAJIQ: its files, or their folder.

    `samples` is a sheet, matched by name; `order` holds the lists of samples that rMATS or MntJULiP were run with,
    and `groups` names rMATS's two groups. `isoforms` is a catalog whose isoforms the events get. A `study` stands
    for both the sheet and the catalog. With `out`, the result is also written there.
    """
    if out:
        check_target(Path(out))
    found = read_foreign([Path(path) for path in ([paths] if isinstance(paths, Path | str) else paths)], method)
    found.events = found.events.reset_index(drop=True)
    opened = Study(study) if study else None
    if opened and not isoforms and opened.genes["isoforms"].any():
        isoforms = opened.file("isoforms.gtf")
    note_inputs(found.files)
    sheet = read_groups(Path(samples)) if samples else opened.samples if opened else None
    named = name_samples(found, sheet, [Path(path) for path in order], groups, compare, reference)
    holders = place_events(found, Path(isoforms)) if isoforms else None
    result = result_tables(found, named, holders, fdr, min_delta, min_reads)
    log.info("Reference level: %s. Effects: %s.", named.reference, result.info["contrast"])
    covariates = named.sheet.astype(object).where(named.sheet.notna(), None)
    result.info |= {
        "imported_from": found.tool,
        "method": found.method,
        "kind": found.kind,
        "study": str(study) if study else None,
        "isoforms": str(Path(isoforms).resolve()) if isoforms else None,
        "compare": named.compare,
        "reference": named.reference,
        "samples": list(covariates.index),
        "groups": covariates[named.compare].to_dict() if named.compare in covariates else {},
        "sheet": covariates.to_dict("list"),
        "options": {"fdr": fdr, "min_delta": min_delta, "min_reads": min_reads},
    }
    if out:
        write_result(result, out)
    return result
