"""What the network is built from: expression and PSI in the same samples, from a study or from plain files."""

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.graph.classify import ANTISENSE, FUSION, INTERGENIC, INTRONIC, Classifier
from lrsplice.interpret.network.options import EVENTS
from lrsplice.io.annotation import read_transcripts
from lrsplice.io.contigs import match_contigs
from lrsplice.io.files import require_file
from lrsplice.io.sheet import read_covariates
from lrsplice.io.tables import HEADER_WITHIN, column_key, is_missing, numbers, read_rows, table_style
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.stats.abundance import size_factors
from lrsplice.stats.design import Design, build_design
from lrsplice.stats.variables import Question
from lrsplice.store.blocks import event_totals
from lrsplice.store.comparisons import open_comparisons
from lrsplice.store.results import Result
from lrsplice.store.study import Block, Study
from lrsplice.store.study_writer import FEWEST_LSV_READS, FEWEST_READS

log = logging.getLogger(__name__)


FEWEST_SAMPLES, ADVISED_SAMPLES = 6, 10

GENE_LABELS = "gene_name gene_symbol genesymbol symbol gene gene_id".split()  # the best first
LABELS = ["event_id", "event", *GENE_LABELS, "event_type", "description", "id", "name"]
CARRIED = ["delta_psi", "q_value", "changing", "isoforms_up", "isoforms_down"]  # from a result to its events
LARGEST_FILE = 300_000_000  # bytes


@dataclass(frozen=True)
class Cohort:
    expression: pd.DataFrame  # genes × samples, on a linear scale
    psi: pd.DataFrame  # events × samples
    events: pd.DataFrame  # the same rows: gene, event_type and whatever else is known
    source: str  # of the gene names, for messages


def from_files(psi: Path, expression: Path, samples: Path | None, question: Question) -> tuple[Cohort, Design | None]:
    cohort = _plain_cohort(psi, expression)
    if not samples:
        if question.compare:
            raise InputError("--compare needs --samples, a table with the columns 'sample' and that one.")
        return cohort, None
    sheet = read_covariates(samples)
    if absent := [name for name in cohort.psi if name not in sheet.index]:
        raise InputError(
            f"{samples} lacks the samples {examples(absent)} of {psi}. It has {examples(sheet.index)}. Name them alike."
        )
    if unused := [name for name in sheet.index if name not in cohort.psi]:
        log.warning("%s: left out %s, which the matrices lack.", samples, examples(unused))
    if not question.compare:
        if sheet.shape[1] != 1:
            raise InputError(f"Say which column of {samples} to --compare. It has: {examples(sheet, 20) or 'none'}.")
        question = replace(question, compare=sheet.columns[0])
    return cohort, build_design(sheet.drop(unused), question)


def from_study(
    study: Study,
    result: Path | str | Result | None,
    question: Question,
    kind: str | None,
    platform: str | None,
    annotation: Path | None,
) -> tuple[Cohort, Design | None]:
    """A result gives the design, the platform and the kind of event, unless they are given."""
    comparison = open_comparisons(study, [result])[0] if result else None
    platform = study.platform(platform or (comparison.platform if comparison else None))
    measured = study.libraries(platform).index
    design = comparison.design if comparison else None
    if question.compare or (design and (question != Question("") or not set(design.samples) <= set(measured))):
        inherited = Question(design.compare, design.covariates) if design else question
        question = replace(
            question,
            compare=question.compare or inherited.compare,
            covariates=question.covariates or (() if question.compare else inherited.covariates),
            exclude=study.samples.index.difference(measured).tolist(),
        )
        design = build_design(study.samples, question)
    tested = comparison.result.info["kind"] if comparison else None
    kind = kind or (tested if tested in EVENTS.choices else "classic")
    if not study.has("isoform_tpm", platform):
        raise InputError(f"{study.path} does not measure genes. Run lrsplice quantify with --isoforms.")
    samples = design.samples if design else list(measured)
    _check_samples(samples)
    cohort = study_cohort(study, platform, kind, samples, gene_symbols(study, annotation))
    if comparison and kind == tested:
        calls = comparison.result.table.drop_duplicates("event_id").set_index("event_id")[CARRIED]
        cohort = replace(cohort, events=cohort.events.join(calls))
    return cohort, design


def _check_samples(samples: list[str]) -> None:
    if len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"There are too few samples for correlations: {len(samples)} ({examples(samples, 5)}). "
            f"The network needs at least {FEWEST_SAMPLES}, and better {ADVISED_SAMPLES} or more."
        )
    if len(samples) < ADVISED_SAMPLES:
        log.warning("With %d samples, many links between events and genes are due to chance.", len(samples))


def _plain_cohort(psi_path: Path, expression_path: Path) -> Cohort:
    (event_labels, psi), (gene_labels, expression) = read_matrix(psi_path), read_matrix(expression_path)
    if set(psi) != set(expression):
        sides = (psi_path, psi, expression), (expression_path, expression, psi)
        lone = [f"only {p} has {examples(own)}" for p, a, b in sides if (own := [s for s in a if s not in b])]
        raise InputError(f"The sample names differ between the matrices: {'; '.join(lone)}. Make the headers agree.")
    _check_samples(list(psi))
    _refuse(psi_path, psi, (psi < 0) | (psi > 1), "Give PSI as a share from 0 to 1, not as a percentage.")
    unusable = ~np.isfinite(expression) | (expression < 0)
    _refuse(expression_path, expression, unusable, "Give every gene's FPKM or TPM in every sample, not logarithms.")
    ids = _label(event_labels, ["event_id", "event"])
    if len(again := ids[ids.duplicated()]):
        raise InputError(f"{psi_path}, line {again.index[0]}: {again.iloc[0]} appears twice. Give each event one row.")
    fields = ids.str.split(r"[:;]", regex=True)
    named = [title for title in GENE_LABELS if title in event_labels and title != ids.name]
    genes = event_labels[named[0]] if named else fields.str[0]
    events = pd.DataFrame({"gene": genes, "event_type": event_labels.get("event_type", fields.str[1])})
    names = _label(gene_labels, GENE_LABELS)
    if len(again := names[names.duplicated()]):
        log.warning("%s: added up the rows of genes that appear twice: %s.", expression_path, examples(again.unique()))
    return Cohort(expression.groupby(names).sum(), psi.set_axis(ids), events.set_axis(ids), str(expression_path))


def study_cohort(study: Study, platform: str, kind: str, samples: list[str], symbols: pd.Series) -> Cohort:
    """Expression is the TPM of a gene's isoforms, scaled so that the typical gene is level across samples."""
    columns = study.libraries(platform).index.get_indexer(samples)
    totals, events, values = [], [], []
    for block in study.batches(kind, platform):
        tpm = pd.DataFrame(block.matrix("isoform_tpm")[:, columns], columns=samples)
        totals.append(tpm.groupby(symbols[block.isoforms["gene_id"]].to_numpy()).sum())
        described, psi = _isoform_rows(block, columns) if kind == "isoform" else _event_rows(block, columns)
        events.append(described)
        values.append(psi.astype(np.float32))
    expression = pd.concat(totals).groupby(level=0).sum()
    expression /= size_factors(expression.to_numpy(), np.ones(len(samples)))
    table = pd.concat(events).set_index("event_id")
    table.insert(0, "gene", symbols[table["gene_id"]].to_numpy())
    return Cohort(expression, pd.DataFrame(np.concatenate(values), table.index, samples), table, str(study.path))


def gene_symbols(study: Study, annotation: Path | None) -> pd.Series:
    """By gene_id: the annotated gene that most of its isoforms are a product of, or else the study's own name."""
    symbols = study.genes["gene_name"].replace("", None).fillna(study.genes.index.to_series())
    if not annotation:
        return symbols
    reference = read_transcripts(annotation)
    contigs = match_contigs(set(study.genes["contig"]), {t.contig for t in reference}, study.path, annotation)
    known, classifier = {t.gene_id: t.gene_name or t.gene_id for t in reference}, Classifier(reference)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for isoform in (t for block in study.batches() for graph in block.graphs() for t in graph.isoforms):
        if isoform.gene_id in known:
            votes[isoform.gene_id][known[isoform.gene_id]] += 1
        elif isoform.contig in contigs:
            found = classifier.classify(replace(isoform, contig=contigs[isoform.contig]))
            if found.category not in (ANTISENSE, FUSION, INTERGENIC, INTRONIC):
                votes[isoform.gene_id][found.gene_name or found.gene_id] += 1
    log.info("%s names %s of %s genes.", annotation, f"{len(votes):,}", f"{len(symbols):,}")
    symbols.update(pd.Series({gene: max(sorted(own), key=own.__getitem__) for gene, own in votes.items()}))
    return symbols


def _event_rows(block: Block, columns: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Each event is represented by its most variable alternative, and by the first of two."""
    psi, offsets, alternatives = block.matrix("psi")[:, columns], block.offsets, block.alternatives
    if block.study.has("counts", block.platform):
        reads = event_totals(block.matrix("counts")[:, columns], offsets)
        psi[reads < (FEWEST_LSV_READS if block.kind == "lsv" else FEWEST_READS)] = np.nan
    event = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    rows = pd.DataFrame(psi).var(axis=1).fillna(-1).round(6).groupby(event).idxmax().to_numpy(int)
    isoforms = alternatives["isoforms"].tolist()
    others = [
        ",".join(isoforms[i] for i in range(a, b) if i != row and isoforms[i])
        for row, a, b in zip(rows, offsets, offsets[1:], strict=False)
    ]
    table = block.events[["event_id", "event_type", "gene_id", "contig", "start", "end", "strand"]]
    own = {name: alternatives[name].to_numpy()[rows] for name in ("alternative", "isoforms")}
    return table.assign(**own, other_isoforms=others).replace("", None), psi[rows]


def _isoform_rows(block: Block, columns: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    shares, isoforms = block.matrix("isoform_share")[:, columns], block.isoforms
    reads = event_totals(block.matrix("isoform_counts")[:, columns], block.gene_offsets("isoforms"))
    shares[reads < FEWEST_LSV_READS] = np.nan
    table = isoforms.assign(
        event_id=isoforms["transcript_id"], event_type="isoform", isoforms=isoforms["transcript_id"]
    )
    return table[["event_id", "event_type", "gene_id", "contig", "start", "end", "strand", "isoforms"]], shares


def _label(labels: pd.DataFrame, titles: list[str]) -> pd.Series:
    return labels[next((title for title in titles if title in labels), labels.columns[0])]


def _refuse(path: Path, values: pd.DataFrame, wrong: pd.DataFrame, remedy: str) -> None:
    if wrong.any(axis=None):
        row, column = np.argwhere(wrong.to_numpy())[0]
        cell = f"{values.columns[column]} has {values.iat[row, column]:g}"
        raise InputError(f"{path}, line {values.index[row]}: {cell}. {remedy}")


def read_matrix(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of labels, and those of numbers. Rows go by line number."""
    require_file(path)
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is larger than {LARGEST_FILE // 10**6} MB. Keep only its more variable rows.")
    separator, rows = read_rows(path, LABELS)
    width = max(Counter(len(cells) for _, cells in rows).most_common(), key=lambda item: item[::-1], default=(0, 0))[0]
    rows = [row for row in rows if len(row[1]) >= width - 1 or not row[1][0].startswith("#")]
    first = next((i for i, (_, cells) in enumerate(rows) if len(cells) >= max(2, width - 1)), len(rows))
    labelled = (i for i, (_, cells) in enumerate(rows[:HEADER_WITHIN]) if column_key(cells[0]) in ("", *LABELS))
    first = next((i for i in labelled if len(rows[i][1]) >= width), first)
    if len(rows) < first + 2:
        raise InputError(f"{path} is no matrix. Give a header of samples, then a name and numbers on each row.")
    header = rows[first][1]
    body = [row for row in rows[first + 1 :] if row[1] != header]
    titles = [""] * (len(header) == width - 1) + header  # R and SUPPA leave out the first column's title
    titles = [column_key(title) if column_key(title) in LABELS else title for title in titles]
    if repeated := [title for title, n in Counter(titles).items() if n > 1]:
        raise InputError(f"{path}: the column '{repeated[0]}' appears twice. Rename or remove one.")
    for line, cells in body:
        if len(cells) > len(titles):
            raise InputError(f"{path}, line {line}: {len(cells)} cells, but the header has {len(titles)}. Correct it.")
        cells += [""] * (len(titles) - len(cells))
    table = pd.DataFrame([cells for _, cells in body], [line for line, _ in body], titles, dtype=str)
    table.attrs |= table_style(separator, body)
    named = [title for title in titles if title in ("", *LABELS)] or titles[:1]
    labels = [title for title in titles if title in named or _is_text(table[title])]
    return table[labels], pd.DataFrame({name: numbers(table, name, path) for name in titles if name not in labels})


def _is_text(cells: pd.Series) -> bool:
    given = cells[:HEADER_WITHIN][~is_missing(cells[:HEADER_WITHIN])]
    return len(given) > 0 and not given.str.match(r"[+-]?[.,]?\d").any()
