"""The words by which discovery's tables give its verdicts."""

from enum import StrEnum


class Rejection(StrEnum):
    """Why a candidate was not reported."""

    START_TRUNCATION = "start_truncation"
    END_TRUNCATION = "end_truncation"
    START_UNSPLICED = "start_unspliced"
    END_UNSPLICED = "end_unspliced"
    END_PRIMING = "end_priming"
    ALIGNMENT_ERROR = "alignment_error"
    NEVER_SPANNED = "never_spanned"
    EXPLAINED_BY_OTHERS = "explained_by_others"
    SINGLE_READ = "single_read"
    TOO_FEW_READS = "too_few_reads"
    UNSPLICED = "unspliced"
    SPLICING_NOISE = "splicing_noise"
    RECOMBINATION = "recombination"
    NO_END_PEAKS = "no_end_peaks"


class JunctionRejection(StrEnum):
    """Why a junction was not trusted."""

    ALIGNMENT_ERROR = "alignment_error"
    SHORT_ANCHOR = "short_anchor"
    UNUSUAL_MOTIF = "unusual_motif"
    TEMPLATE_SWITCHING = "template_switching"


class Flag(StrEnum):
    """What users should know of a reported isoform."""

    READ_THROUGH = "read_through"
    INFERRED = "inferred"
    ALTERNATIVE_START = "alternative_start"
    ALTERNATIVE_END = "alternative_end"
    A_RICH_END = "a_rich_end"
    MULTIMAPPED = "multimapped"
    SPLIT_READS = "split_reads"
    UNUSUAL_MOTIF = "unusual_motif"
    PARALOGOUS = "paralogous"
