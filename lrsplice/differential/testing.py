"""`test`: from a study and a question to a result."""

import logging
from pathlib import Path

import numpy as np

from lrsplice.differential import options
from lrsplice.differential.corrections import mark_corrected_calls
from lrsplice.differential.donors import rank_within_donor
from lrsplice.differential.job import Job
from lrsplice.differential.options import EventKind, MethodName, Names, Statistic
from lrsplice.differential.planning import NO_REPLICATES, find, plan, split_options
from lrsplice.differential.switches import Proteins, switch_table
from lrsplice.differential.tables import full_result, isoform_shares
from lrsplice.io.genome import open_genome
from lrsplice.model.platforms import PlatformName
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.messages import examples
from lrsplice.runtime.options import checked
from lrsplice.runtime.output import scratch_folder, writes
from lrsplice.store.results import Result, check_target, write_result
from lrsplice.store.study import Study

log = logging.getLogger(__name__)


@checked(*options.OF_TESTS, options.FALSE_GENES)
@writes("test", "study genome domains", single=True)
def test(
    study: Path | str,
    compare: str | None = None,
    out: Path | str | None = None,
    *,
    method: MethodName = options.METHOD.default,
    covariates: Names = None,
    pairs: str | None = None,
    formula: str | None = None,
    reference: str | None = None,
    groups: Names = None,
    contrast: str | None = None,
    categorical: Names = None,
    numeric: Names = None,
    exclude: Names = None,
    platform: PlatformName | None = None,
    events: EventKind | None = None,
    min_reads: int = options.MIN_READS.default,
    fdr: float = options.FDR.default,
    min_delta: float = options.MIN_DELTA.default,
    false_genes: float = options.FALSE_GENES.default,
    statistic: Statistic = options.STATISTIC.default,
    zero_inflated: bool = False,
    tests: Names = options.HET_TESTS,
    genome: Path | str | None = None,
    domains: Path | str | None = None,
    threads: int = 1,
) -> Result:
    """Test a study for splicing differences along the sheet's column `compare`, and name the isoforms behind them.

    `method="outlier"` takes no `compare`: it tests each sample against the rest.
    The keywords are the options of `lrsplice test`. Where one takes several names, give a list or text with commas.
    `genome` lets the switch table predict ORFs, and `domains` is a BED file of protein domains. With `out`, the
    result is also written there, for `read_result`.
    """
    question, settings = split_options(
        compare,
        covariates=covariates,
        pairs=pairs,
        formula=formula,
        reference=reference,
        groups=groups,
        contrast=contrast,
        categorical=categorical,
        numeric=numeric,
        exclude=exclude,
        method=method,
        platform=platform,
        events=events,
        min_reads=min_reads,
        fdr=fdr,
        min_delta=min_delta,
        statistic=statistic,
        zero_inflated=zero_inflated,
        tests=tests,
        false_genes=false_genes,
    )
    job = plan(Study(study), question, settings, Executor(threads))
    if out:
        check_target(Path(out))
    announce(job)
    with scratch_folder() as scratch:
        proteins = None
        if job.settings.method.switches and job.study.genes["isoforms"].any():
            genome = genome or job.study.genome
            sequences = open_genome(Path(genome), scratch) if genome else None
            proteins = Proteins(job.study, sequences, Path(domains) if domains else None)
        elif genome or domains:
            log.warning(
                "The genome and the domains are not used: dsa, tail and a study without isoforms give no switches."
            )
        result = (job.settings.method.screen or _compared)(job, proteins)
    heeded = {name: getattr(settings, name) for name in (*settings.method.options, "min_reads")}
    info = {"method": job.settings.method.name, "kind": job.kind, "study": str(study), "platform": job.platform}
    result.info = info | job.design.record() | {"options": heeded} | result.info
    if out:
        write_result(result, out)
    return result


test.__test__ = False  # type: ignore[attr-defined]  # pytest would collect it from any module that imports it


def _compared(job: Job, proteins: Proteins | None) -> Result:
    findings = find(job)
    rank_within_donor(job, findings)
    result, changes = full_result(job, findings)
    if job.kind != "tail":
        result.table = mark_corrected_calls(job, result.table)
    if proteins:
        result.switches = switch_table(job, result.table, changes, isoform_shares(job, findings), proteins)
    result.info = findings.info
    return result


def announce(job: Job) -> None:
    """Say how the sheet was understood."""
    design = job.design
    types = "; ".join(f"{name} is {kind}" for name, kind in design.types.items())
    said = f"Design: {design.formula}, on {len(design.samples)} samples of {job.platform} signal. {types}"
    log.info("%s.", said.removesuffix(". "))
    if job.settings.method.screen:
        log.info("Each sample is tested against the rest.")
    elif design.numeric:
        log.info("Effects are from %s %s to %s.", design.compare, design.levels[0], design.levels[-1])
    else:
        sizes = np.bincount(design.groups, minlength=len(design.levels))
        log.info("Groups: %s.", ", ".join(f"{level} ({n})" for level, n in zip(design.levels, sizes, strict=True)))
        log.info("Reference level: %s. Effects: %s.", design.levels[0], examples(design.effect_names, 6))
    if others := job.study.samples.index.difference(job.study.libraries(job.platform).index).tolist():
        log.info("Left out, having no %s signal: %s. See --platform.", job.platform, examples(others, 6))
    if job.settings.method.warn:
        job.settings.method.warn(job)
    if not design.replicated:
        log.warning(NO_REPLICATES)
