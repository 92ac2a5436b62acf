"""`import`: another tool's result as one of ours."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lrsplice.differential.options import FDR, MIN_DELTA
from lrsplice.exchange.imports.catalog import place_events
from lrsplice.exchange.imports.files import read_imported
from lrsplice.exchange.imports.samples import name_samples, read_groups
from lrsplice.exchange.imports.tables import result_tables
from lrsplice.exchange.options import METHOD, MIN_READS, MntjulipMethod
from lrsplice.io.sheet import read_covariates
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import note_inputs, writes
from lrsplice.store import catalog_file
from lrsplice.store.results import Result, check_target, write_result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)


@checked(METHOD, FDR, MIN_DELTA, MIN_READS)
@writes("import", "paths samples order isoforms study", single=True)
def import_result(
    paths: Sequence[Path | str] | Path | str,
    out: Path | str | None = None,
    *,
    samples: Path | str | pd.DataFrame | None = None,
    order: Sequence[Path | str] = (),
    groups: Sequence[str] = (),
    compare: str | None = None,
    reference: str | None = None,
    isoforms: Path | str | None = None,
    study: Path | str | None = None,
    method: MntjulipMethod | None = METHOD.default,
    fdr: float = FDR.default,
    min_delta: float = MIN_DELTA.default,
    min_reads: int = MIN_READS.default,
) -> Result:
    """Convert one run of LeafCutter, rMATS, MntJULiP or MAJIQ: its files, or their folder.

    `samples` is a sheet, matched by name; `order` holds the lists of samples that rMATS or MntJULiP were run with,
    and `groups` names rMATS's two groups. `isoforms` is a catalog whose isoforms the events get. A `study` stands
    for both the sheet and the catalog. With `out`, the result is also written there.
    """
    if out:
        check_target(Path(out))
    found = read_imported([Path(path) for path in ([paths] if isinstance(paths, Path | str) else paths)], method)
    found.events = found.events.reset_index(drop=True)
    opened = Study(study) if study else None
    if opened and not isoforms and opened.genes["isoforms"].any():
        isoforms = opened.path
    isoforms = catalog_file(isoforms) if isoforms else None
    if not isoforms and found.events["contig"].isna().any():
        raise InputError(
            f"{found.files[0]} names genes but no contigs. Give --isoforms the annotation that {found.tool} was run "
            "with, or import the table that voila tsv --show-all makes."
        )
    note_inputs(found.files)
    sheet = opened.samples if opened else None
    if samples is not None:
        sheet = read_covariates(samples) if isinstance(samples, pd.DataFrame) else read_groups(Path(samples))
    named = name_samples(found, sheet, [Path(path) for path in order], groups, compare, reference)
    containing = place_events(found, isoforms) if isoforms else None
    result = result_tables(found, named, containing, fdr, min_delta, min_reads)
    log.info("Reference level: %s. Effects: %s.", named.reference, result.info["contrast"])
    covariates = named.sheet.astype(object).where(named.sheet.notna(), None)
    result.info |= {
        "imported_from": found.tool,
        "method": found.method,
        "kind": found.kind,
        "study": str(study) if study else None,
        "isoforms": str(isoforms.resolve()) if isoforms else None,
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
