"""What every method is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lrsplice.differential import options
from lrsplice.model.runs import run_numbers
from lrsplice.runtime.executor import Executor
from lrsplice.runtime.progress import track
from lrsplice.stats.design import Design
from lrsplice.store.results import Result
from lrsplice.store.study import UNCORRECTED, Block, Study

BLOCK_VALUES = 400_000
DECIMALS = 12  # of effects; a smaller one is an error of rounding, and has no direction

Arrays = TypeVar("Arrays", bound=tuple)


@dataclass(frozen=True)
class Method:
    """All that the rest of the package needs to know about a method of `test`."""

    name: str
    description: str  # completes "the samples were compared by ..."
    run: Callable[["Job"], "Findings"]
    kinds: tuple[str, ...]  # what its rows can be; the first that the study has is the default
    array_kinds: tuple[str, ...] = ()  # the same on arrays
    long_read_kind: str | None = None  # the default where whole isoforms are counted, if it is another
    matrix: str = "counts"  # what it reads of a study of reads
    needs_catalog: bool = False
    long_reads_only: bool = False
    options: tuple[str, ...] = ("fdr", "min_delta")  # those that it heeds, of the options that not all methods do
    adjusts: bool = True  # for covariates
    switches: bool = True  # whether it gives a switch table
    effect: str = "delta_psi"  # the column of effect sizes
    level: str = "psi"  # the prefix of the columns of group means
    warn: Callable[["Job"], None] | None = None  # logs doubts about a job, before it runs
    # A method that compares no groups has this in place of `run`. It is given the job and its proteins, if any.
    screen: Callable[["Job", Any], Result] | None = None

    def reads(self, platform: str, catalog: bool) -> bool:
        """Whether it can test this platform, with or without a catalog of isoforms."""
        if self.long_reads_only and platform != "long":
            return False
        return bool(self.array_kinds) if platform == "array" else catalog or not self.needs_catalog

    def calls(
        self, settings: "ComparisonSettings", findings: "Findings", size: np.ndarray, q: np.ndarray
    ) -> np.ndarray:
        """Which events change: those that pass the method's own rule, if any, and each threshold that it heeds."""
        changing = np.ones(len(q), bool) if findings.decided is None else findings.decided
        if "min_delta" in self.options:
            changing = changing & (np.abs(size) >= settings.min_delta)
        return changing & (q < settings.fdr) if "fdr" in self.options else changing


@dataclass(frozen=True)
class ComparisonSettings:
    """The options of `test` that are not part of the design."""

    method: Method
    events: str | None = None
    platform: str | None = None
    min_reads: int = options.MIN_READS.default
    fdr: float = options.FDR.default
    min_delta: float = options.MIN_DELTA.default
    false_genes: float = options.FALSE_GENES.default
    statistic: str = options.STATISTIC.default
    zero_inflated: bool = False
    tests: Sequence[str] = tuple(options.HET_TESTS.split(","))


@dataclass(frozen=True)
class Job:
    study: Study
    design: Design
    settings: ComparisonSettings
    kind: str  # of event, or "intron" or "isoform"
    platform: str
    executor: Executor
    uncorrected: bool = False  # to read the measurements as they were before the correction of library bias
    calls_only: bool = False  # a method may then leave out what bears on neither its calls nor its effects

    @cached_property
    def columns(self) -> np.ndarray:
        """Where the design's samples are in the platform's matrices."""
        return self.study.libraries(self.platform).index.get_indexer(self.design.samples)

    @property
    def library_sizes(self) -> np.ndarray:
        return self.study.libraries(self.platform)["library_size"].to_numpy(float)[self.columns]

    @cached_property
    def whole(self) -> Block:
        """For the tables. Matrices are read a block at a time, through `gather`."""
        return self.study.whole(self.kind, self.platform)

    def stored(self, block: Block, name: str) -> np.ndarray:
        """One of the study's matrices, for the design's samples."""
        if self.uncorrected and self.study.has(UNCORRECTED + name, self.platform):
            name = UNCORRECTED + name
        return block.matrix(name)[:, self.columns]

    def matrix(self, block: Block, name: str) -> np.ndarray:
        """As `stored`, but an event's reads count only for what they are worth in their sample."""
        values = self.stored(block, name)
        if name in ("counts", "variance", "reference_counts") and self.study.has("worth", self.platform):
            rows = 1 if name == "reference_counts" else np.diff(block.offsets)
            values *= self.stored(block, "worth").repeat(rows, axis=0)
        return values

    def gather(self, function: Callable[..., Arrays], stage: str, **shared: Any) -> Arrays:
        """Call `function(job, block, **shared)` on each block of genes, and join the arrays that it returns."""
        blocks = list(self.study.batches(self.kind, self.platform, BLOCK_VALUES))
        light = replace(self)  # without the cached tables, which workers do not need
        executor = self.executor if len(blocks) > 1 else Executor()
        parts = list(track(executor.map(partial(function, light, **shared), blocks), stage, len(blocks)))
        record: Any = getattr(type(parts[0]), "_make", tuple)
        return record(map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class Findings:
    """A method's numbers for the whole study. Event i has the alternatives offsets[i]:offsets[i + 1]."""

    events: pd.DataFrame
    alternatives: pd.DataFrame
    offsets: np.ndarray
    p: np.ndarray
    status: np.ndarray
    means: np.ndarray  # alternatives × levels: PSI, or for dsa normalised counts
    effects: np.ndarray  # alternatives × effects
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # per event
    # Per alternative and effect. An event shows the values of its leading alternative and effect.
    details: dict[str, np.ndarray] = field(default_factory=dict)
    # Which alternative and effect should lead its event: the highest. By default, the largest change.
    priority: np.ndarray | None = None
    decided: np.ndarray | None = None  # per event, whether it passes the method's own rule
    gene_p: np.ndarray | None = None  # per event: a test of its gene as a whole
    adjusted: np.ndarray | None = None
    interval: np.ndarray | None = None  # alternatives × effects × 2: the confidence limits of ΔPSI
    posteriors: pd.DataFrame | None = None
    info: dict[str, Any] = field(default_factory=dict)

    def leaders(self) -> tuple[np.ndarray, np.ndarray]:
        """Each event's leading alternative and effect. Of two that mirror each other, the first leads."""
        priority = np.abs(self.effects) if self.priority is None else self.priority
        priority = np.nan_to_num(priority, nan=-1)
        best, event = priority.max(axis=1), run_numbers(self.offsets)
        near_top = np.flatnonzero(best >= np.maximum.reduceat(best, self.offsets[:-1])[event] - 1e-6)
        rows = near_top[np.diff(event[near_top], prepend=-1) > 0]
        return rows, priority[rows].argmax(axis=1)


def per_event(operation: np.ufunc, values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Reduce alternatives × effects to one value per event."""
    return operation.reduceat(operation.reduce(values, axis=1), offsets[:-1])
