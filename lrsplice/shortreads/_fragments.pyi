from collections.abc import Iterable, Iterator

import numpy as np

class Unsorted(Exception): ...

class FragmentReader:
    skipped: dict[str, int]
    singles: int
    first_mates: int
    second_mates: int
    read_lengths: np.ndarray
    fragment_lengths: np.ndarray
    def __init__(self, blocks: Iterable[bytes], contigs: int, batch: int) -> None: ...
    def __iter__(self) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]: ...
