"""Telling the tools' files apart by their headers, and reading those of one run."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lrsplice.exchange.imports import leafcutter, majiq, mntjulip, rmats
from lrsplice.exchange.imports.record import ImportedResult
from lrsplice.io.files import require_file
from lrsplice.io.tables import HEADER_WITHIN, column_key, read_rows
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples
from lrsplice.shortreads.leafcutter import leafcutter_samples

log = logging.getLogger(__name__)

HEAD = 1_000_000  # bytes
# A file's tool and role, and how some titles of its header begin. The first that fits counts.
_ROLES = {
    ("rMATS", "MATS"): ("inclevel1", "inclevel2"),
    ("MAJIQ", "voila tsv"): ("lsv_id", "junctions_coords"),
    ("LeafCutter", "cluster_significance"): ("cluster", "loglr"),
    ("LeafCutter", "effect_sizes"): ("intron", "deltapsi"),
    ("MntJULiP", "diff_spliced_groups"): ("group_id", "loc", "p_value"),
    ("MntJULiP", "diff_spliced_introns"): ("group_id", "psi("),
    ("MntJULiP", "group_data"): ("group_id", "psi_values("),
    ("MntJULiP", "diff_introns"): ("chrom", "avg_read_counts("),
    ("MntJULiP", "intron_data"): ("chrom", "read_counts("),
}
_COUNTS = "LeafCutter", "counts"
_KNOWN = {*rmats.COLUMNS, *majiq.COLUMNS, *leafcutter.CLUSTERS, *leafcutter.EFFECTS, *mntjulip.COLUMNS}
_REMEDY = "Give the output of LeafCutter's leafcutter_ds, of rMATS, of MntJULiP or of MAJIQ's voila tsv."

Roles = dict[tuple[str, str], list[Path]]


def read_imported(paths: Sequence[Path], method: str | None = None) -> ImportedResult:
    """`paths` are one run's files, or folders that hold them. `method` chooses MntJULiP's dsr or dsa."""
    roles = _sort_files(paths)
    if len(tools := sorted({tool for tool, _ in roles})) > 1:
        raise InputError(f"{examples(paths)}: these are results of {' and '.join(tools)}. Import one tool at a time.")
    tool, used = tools[0], []
    if method and tool != "MntJULiP":
        raise InputError(f"Only MntJULiP has two methods, and these are results of {tool}. Leave out --method.")

    def optional(role: str) -> Path | None:
        if len(own := roles.get((tool, role), [])) > 1:
            raise InputError(f"{examples(own)} are each a {role} table. Name the files of one comparison.")
        used.extend(own)
        return own[0] if own else None

    def needed(role: str) -> Path:
        if not (path := optional(role)):
            raise InputError(f"{examples(paths)}: {tool}'s {role} table is missing. Give it too.")
        return path

    if tool == "rMATS":
        found = rmats.read(used := roles[tool, "MATS"])
    elif tool == "MAJIQ":
        found = majiq.read(needed("voila tsv"))
    elif tool == "LeafCutter":
        found = leafcutter.read(needed("cluster_significance"), needed("effect_sizes"), optional("counts"))
    elif method == "dsa" or (not method and not any(role.startswith("diff_spliced") for _, role in roles)):
        found = mntjulip.read_abundances(needed("diff_introns"), optional("intron_data"))
    else:
        tables = needed("diff_spliced_groups"), needed("diff_spliced_introns")
        found = mntjulip.read_ratios(*tables, optional("group_data"), optional("intron_data"))
    log.info("Read %s's %s.", tool, examples((path.name for path in used), 5))
    found.files = [path for own in roles.values() for path in own]
    return found


def _sort_files(paths: Sequence[Path]) -> Roles:
    roles: Roles = defaultdict(list)
    for path in {path.resolve(): path for path in paths}.values():
        if path.is_dir():
            found = _in_folder(path)
        else:
            require_file(path)
            found = {role: [path]} if (role := _role(path)) else {}
        if not found:
            raise InputError(f"{path} {'holds' if path.is_dir() else 'is'} no table that can be imported. {_REMEDY}")
        for role, own in found.items():
            roles[role] += own
    if not roles:
        raise InputError(f"No file was given. {_REMEDY}")
    if len(counts := roles.get(_COUNTS, [])) == 2:  # the same numbers, with and without their clusters' totals
        roles[_COUNTS] = [path for path in counts if "numers" in path.name] or counts
    return roles


def _in_folder(folder: Path) -> Roles:
    roles: Roles = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            with suppress(InputError):  # BAMs, logs and plots lie there too, but a damaged result is not passed over
                if (role := _role(path)) and (role != _COUNTS or "counts" in path.name):
                    roles[role].append(path)
                continue
            if any(role in path.name for _, role in _ROLES) and path.suffix in (".txt", ".gz"):
                _role(path)
    if tables := roles.get(("rMATS", "MATS")):
        junctions_only = [path for path in tables if "JCEC" not in path.name and "ReadsOnTarget" not in path.name]
        roles["rMATS", "MATS"] = junctions_only or tables
    return roles


def _role(path: Path) -> tuple[str, str] | None:
    for _, cells in read_rows(path, _KNOWN, HEAD)[1][:HEADER_WITHIN]:
        titles = [column_key(cell) for cell in cells]
        for role, marks in _ROLES.items():
            if all(any(title.startswith(mark) for title in titles) for mark in marks):
                return role
    return _COUNTS if leafcutter_samples(path) else None
