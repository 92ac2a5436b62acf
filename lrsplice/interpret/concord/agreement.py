"""How far two results agree. Tables have a row per event, and columns that end in `_a` and `_b` for the two."""

import numpy as np
import pandas as pd

from lrsplice.interpret.concord.options import UNCHANGED_P
from lrsplice.stats.multiple import null_share

CLASSES = SIGNIFICANT, INCONCLUSIVE, UNCHANGED, ABSENT = "significant", "inconclusive", "unchanged", "absent"
SIDES = "a", "b"
COHERENT_DELTA = 0.1


def classified(events: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """With each side's class, and whether an event significant on both changes clearly and the same way."""
    for side in SIDES:
        p = events[f"p_value_{side}"].to_numpy(float)
        tests = [np.isnan(p), p < alpha, p > UNCHANGED_P]
        events[f"class_{side}"] = np.select(tests, [ABSENT, SIGNIFICANT, UNCHANGED], INCONCLUSIVE)
    clear = (events[["delta_psi_a", "delta_psi_b"]].abs() > COHERENT_DELTA).all(axis=1)
    coherent = (clear & (events["z_a"] * events["z_b"] > 0)).astype("boolean")
    return events.assign(coherent=coherent.where(in_both(events)))


def in_both(events: pd.DataFrame) -> pd.Series:
    return (events["class_a"] == SIGNIFICANT) & (events["class_b"] == SIGNIFICANT)


def tested_in_both(events: pd.DataFrame) -> pd.Series:
    return (events["class_a"] != ABSENT) & (events["class_b"] != ABSENT)


def class_table(events: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """The events in each pair of classes, and the false discovery rate of each side's calls among them."""
    rows = []
    for a, b in ((a, b) for a in CLASSES for b in CLASSES if (a, b) != (ABSENT, ABSENT)):
        size = int(((events["class_a"] == a) & (events["class_b"] == b)).sum())
        row: dict = {"class_a": a, "class_b": b, "events": size}
        for side, other, own, theirs in (("a", "b", a, b), ("b", "a", b, a)):
            # Platforms that measure the same specimens share their chance findings. Where the other side leans
            # the same way, the class is therefore charged with all false calls among the matched events.
            pool = (
                tested_in_both(events) if theirs in (SIGNIFICANT, INCONCLUSIVE) else events[f"class_{other}"] == theirs
            )
            p = events.loc[pool, f"p_value_{side}"].dropna().to_numpy(float)
            row[f"fdr_{side}"] = (
                min(1, null_share(p) * len(p) * alpha / size) if own == SIGNIFICANT and size else np.nan
            )
        rows.append(row)
    return pd.DataFrame(rows)


def correlation_table(events: pd.DataFrame) -> pd.DataFrame:
    """Pearson's r of ΔPSI and of z, and agreement in direction and type, in ever narrower sets of matched events."""
    matched = tested_in_both(events)
    sets = {
        "matched": matched,
        "significant in either": matched & (events[["class_a", "class_b"]] == SIGNIFICANT).any(axis=1),
        "significant in both": in_both(events),
        "coherent": events["coherent"].fillna(False),
    }
    rows = [
        {
            "set": name,
            "events": len(own := events[chosen]),
            "delta_psi_r": _pearson(own["delta_psi_a"], own["delta_psi_b"]),
            "z_r": _pearson(own["z_a"], own["z_b"]),
            "same_direction": (own["z_a"] * own["z_b"] > 0).mean(),
            "same_type": (own["event_type_a"] == own["event_type_b"]).mean(),
        }
        for name, chosen in sets.items()
    ]
    return pd.DataFrame(rows).astype({"same_direction": float, "same_type": float})


def type_table(events: pd.DataFrame) -> pd.DataFrame:
    matched = events.assign(both=in_both(events))[tested_in_both(events)]
    counts = matched.groupby(["event_type_a", "event_type_b"])["both"].agg(events="size", significant_in_both="sum")
    return counts.sort_values("events", ascending=False, kind="stable").reset_index()


def _pearson(x: pd.Series, y: pd.Series) -> float:
    pairs = pd.DataFrame({"x": x, "y": y}, dtype=float).dropna()
    return float(pairs.corr().iloc[0, 1]) if len(pairs) > 2 else np.nan
