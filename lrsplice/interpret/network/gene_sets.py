"""Gene sets: pathways in GMT, and a plain list of genes."""

import logging
import math
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from statistics import median_low

from lrsplice.io.tables import column_key, read_rows
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

GENE_TITLES = "gene genes gene_symbol genesymbol symbol gene_name gene_id name query id x".split()


def read_gmt(path: Path) -> dict[str, list[str]]:
    """Each pathway's distinct genes. A line holds a name, a description and then the genes."""
    pathways: dict[str, list[str]] = {}
    rows = [(line, cells) for line, cells in read_rows(path)[1] if not cells[0].startswith("#")]
    for line, (name, *cells) in rows:
        # Enrichr's files put a weight after each gene.
        genes = list(dict.fromkeys(cell.partition(",")[0] for cell in cells[1:] if cell))
        if genes and set(pathways.setdefault(name, genes)) != set(genes):
            raise InputError(f"{path}, line {line}: the pathway {name} appears twice, with other genes. Rename one.")
    if 2 * len(pathways) < len({cells[0] for _, cells in rows}) or not pathways:
        raise InputError(f"{path} is not in GMT. Each line needs a name, a description and genes, with tabs between.")
    return pathways


def find_pathway(name: str, pathways: Collection[str], gmt: Path | str, needed: str) -> str:
    """The one of `pathways` with this name, in any letter case. They are those that have enough of what is `needed`."""
    known = {own.upper(): own for own in pathways}
    if name in pathways or name.upper() in known:
        return name if name in pathways else known[name.upper()]
    near = [key for key in known if name.upper() in key] or get_close_matches(name.upper(), known, cutoff=0)
    raise InputError(f"{gmt} has no pathway {name} with enough {needed}. Similar: {examples(map(known.get, near))}.")


def read_gene_list(path: Path) -> dict[str, float]:
    """Genes and their weights. Without a column of positive numbers after the genes, all weigh 1."""
    rows = [(line, cells) for line, cells in read_rows(path, [*GENE_TITLES, "weight"])[1] if cells[0][:1] != "#"]
    usual = median_low([len(cells) for _, cells in rows] or [0])
    header = next((i for i, (_, cells) in enumerate(rows) if len(cells) == usual and _gene_column(cells) >= 0), None)
    if header is not None:
        titles, rows = [column_key(cell) for cell in rows[header][1]], rows[header + 1 :]
        columns = [_gene_column(titles), *([titles.index("weight")] if "weight" in titles else [])]
        rows = [(line, [cells[i] for i in columns if i < len(cells)]) for line, cells in rows]
    rows = [(line, words) for line, cells in rows if (words := " ".join(cells).split())]
    # A title may well name a gene, as in "Up with SF3B1 mutations".
    while len(rows) > 2 and len(rows[0][1]) > 1 and all(len(words) == 1 for _, words in rows[len(rows) // 2 :]):
        log.warning("%s, line %d: took '%s' for a title.", path, rows[0][0], " ".join(rows[0][1]))
        del rows[0]
    weighted = any(len(words) > 1 and _number(words[1]) is not None for _, words in rows)
    genes: dict[str, float] = {}
    for line, words in rows:
        if not weighted:
            genes |= dict.fromkeys(words, 1.0)
        elif len(words) == 2 and 0 < (weight := _number(words[1]) or 0) < math.inf:
            genes.setdefault(words[0], weight)
        else:
            raise InputError(
                f"{path}, line {line}: '{' '.join(words)[:60]}' is not a gene and a positive weight. "
                "Give genes alone, or head the columns 'gene' and 'weight'."
            )
    if not genes:
        raise InputError(f"{path} is an empty query. List one gene on each line, such as TP53.")
    return genes


def _gene_column(cells: list[str]) -> int:
    keys = [column_key(cell) for cell in cells]
    return next((keys.index(title) for title in GENE_TITLES if title in keys), -1)


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
