"""Which path events the arrays measure, and why not the others."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from lrsplice.graph.tables import distinct_ids
from lrsplice.io.tables import write_table
from lrsplice.measure.store import Piece

FILE = "array_events.tsv"
STATUSES = MEASURED, NO_PATH, NO_PROBES, WEAK = "measured", "nothing to probe", "no probes", "not expressed"
_NAMES = "gene_id event_id event_type contig start end strand".split()
_OWN = "status paths probes reference_probes residual".split()


class ArrayReport:
    """Takes the same pieces as the study's writer, and writes FILE."""

    def __init__(self, folder: Path, threshold: float) -> None:
        self._path, self._threshold, self._event_ids = folder / FILE, threshold, Counter[str]()
        self.statuses = Counter(dict.fromkeys(STATUSES, 0))
        write_table(pd.DataFrame(columns=_NAMES + _OWN), self._path)

    def add(self, piece: Piece) -> None:
        events, ways = distinct_ids(piece.tables["events"], piece.tables["alternatives"], self._event_ids)
        matrices, offsets = piece.matrices["array"], np.cumsum([0, *events["alternatives"].to_pylist()]).tolist()
        paths = self._paths(ways["edges"].to_pylist(), matrices["probes"], matrices["signal"])
        references = self._paths(
            events["reference_edges"].to_pylist(), matrices["reference_probes"], matrices["reference_signal"]
        )
        names, residual = ways["alternative"].to_pylist(), matrices["residual"][:, 0]
        chosen, rows = np.flatnonzero(events["kind"].to_numpy() == "path"), []
        for event in chosen.tolist():
            own = slice(offsets[event], offsets[event + 1])
            verdicts = dict(zip([*names[own], "reference"], [*paths[own], references[event]], strict=True))
            found = {verdict for verdict, _ in verdicts.values()}
            status = next((reason for reason in STATUSES[1:] if reason in found), MEASURED)
            blamed = [name for name, (verdict, _) in verdicts.items() if verdict == status != MEASURED]
            probes = ",".join(str(count) for _, count in paths[own])
            rows.append((status, ",".join(blamed) or None, probes, references[event][1], residual[event]))
            self.statuses[status] += 1
        table = events.select(_NAMES).take(chosen).to_pandas().join(pd.DataFrame(rows, columns=_OWN))
        with self._path.open("a", encoding="utf-8", newline="") as file:
            write_table(table, file, header=False, float_format="%.4f")

    def _paths(self, edges: list[list[int]], probes: np.ndarray, signal: np.ndarray) -> list[tuple[str, int]]:
        counts = probes[:, 0].astype(int)
        reasons = [np.array([not own for own in edges], bool), counts == 0, signal.max(axis=1) <= self._threshold]
        return list(zip(np.select(reasons, STATUSES[1:], MEASURED).tolist(), counts.tolist(), strict=True))
