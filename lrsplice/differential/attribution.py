"""Which isoforms lie behind an event's change."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

RIVAL_SHARE = 0.5  # of the largest change; alternatives that move less name no isoforms
LEAST_BALANCE = 0.1  # an isoform that makes up for less of the other side's change does not explain the event


class Attribution(NamedTuple):
    up: str | None  # identifiers with commas between, likeliest first
    down: str | None
    note: str | None


def attribute(
    containing: Sequence[Sequence[str]], deltas: Sequence[float], changes: Mapping[str, float], measured: bool = True
) -> Attribution:
    """Rank the isoforms containing an event's rising and falling alternatives by their own estimated changes.

    If these changes were `measured`, and not only inferred from events, an isoform must move with its alternative.
    """
    holders, unheld = {}, []
    for sign, word in (1, "rising"), (-1, "falling"):
        most = max([sign * delta for delta in deltas if sign * delta > 0], default=np.inf)
        moved = [(sign * delta, names) for delta, names in zip(deltas, containing, strict=True)]
        moved = [(size, names) for size, names in moved if size >= RIVAL_SHARE * most]
        holders[sign] = [name for _, names in moved for name in names]
        if any(size == most and not names for size, names in moved):
            unheld.append(word)
    notes = [f"no isoform holds the {' or the '.join(unheld)} junction"] if unheld else []
    largest = {sign: max((sign * changes[name] for name in names), default=0) for sign, names in holders.items()}
    for sign, verb in (1, "rises"), (-1, "falls"):
        if measured and holders[sign] and largest[sign] < LEAST_BALANCE * max(largest[-sign], 0):
            holders[sign] = []
            notes.append(f"no isoform {verb} with the junction that {verb}")
    return Attribution(ranked(holders[1], changes, 1), ranked(holders[-1], changes, -1), "; ".join(notes) or None)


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
