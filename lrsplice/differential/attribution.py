"""Which isoforms lie behind an event's change."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

RIVAL_SHARE = 0.5  # of the largest change; alternatives that move less name no isoforms


class Attribution(NamedTuple):
    up: str | None  # identifiers with commas between, likeliest first
    down: str | None
    note: str | None


def attribute(
    containing: Sequence[Sequence[str]], deltas: Sequence[float], changes: Mapping[str, float]
) -> Attribution:
    """Rank the isoforms containing an event's rising and falling alternatives by their own estimated changes."""
    lists, notes = [], []
    for sign, word in (1, "rising"), (-1, "falling"):
        most = max([sign * delta for delta in deltas if sign * delta > 0], default=np.inf)
        moved = [(sign * delta, names) for delta, names in zip(deltas, containing, strict=True)]
        moved = [(size, names) for size, names in moved if size >= RIVAL_SHARE * most]
        lists.append(ranked([name for _, names in moved for name in names], changes, sign))
        if any(size == most and not names for size, names in moved):
            notes.append(word)
    return Attribution(lists[0], lists[1], f"no isoform holds the {' or the '.join(notes)} junction" if notes else None)


def attribute_isoform(name: str, delta: float, gene: Iterable[str], changes: Mapping[str, float]) -> Attribution:
    """An isoform stands for itself on its side, and those of its gene that move the other way on the other."""
    sign = -1 if delta > 0 else 1
    moves = {other: sign * changes[other] for other in gene}
    others, note = ranked([other for other, move in moves.items() if move > 0], changes, sign), None
    if -sum(moves.values()) > max(*moves.values(), RIVAL_SHARE * abs(delta)):  # the listed shares do not make up for it
        others, note = None, f"the catalog lacks the {'falling' if delta > 0 else 'rising'} isoform"
    return Attribution(name, others, note) if delta > 0 else Attribution(others, name, note)


def ranked(names: Iterable[str], changes: Mapping[str, float], sign: int) -> str | None:
    """Those that move in the direction of `sign`, most first. If none does, all of them."""
    ordered = sorted(dict.fromkeys(names), key=lambda name: -sign * changes[name])
    return ",".join([name for name in ordered if sign * changes[name] > 0] or ordered) or None


def changes_from_events(containing: Sequence[Sequence[str]], deltas: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Where isoforms are not measured, as on arrays: the mean change of the alternatives that each one holds."""
    number = {name: i for i, name in enumerate(names)}
    isoforms = np.array([number[name] for own in containing for name in own], int)
    held = np.repeat(deltas, [len(own) for own in containing], axis=0)
    sums, counts = np.zeros((2, len(names), deltas.shape[1]))
    np.add.at(sums, isoforms, np.nan_to_num(held))
    np.add.at(counts, isoforms, np.isfinite(held))
    return sums / np.where(counts > 0, counts, np.nan)
