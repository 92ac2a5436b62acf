"""The one rule by which a name that a user gives finds a gene or a transcript."""

import re
from collections import defaultdict
from collections.abc import Iterable

# Only Ensembl's versions are dropped: in other names, such as AC0123.1, the number tells genes apart.
_ENSEMBL_VERSION = re.compile(r"^(ens\w+)\.\d+$", re.IGNORECASE)


def without_version(name: str) -> str:
    return _ENSEMBL_VERSION.sub(r"\1", name)


def name_key(name: str) -> str:
    """What the spellings of one name have in common: they may differ in letter case and in Ensembl's version."""
    return without_version(name.strip().casefold())


class GeneMatcher:
    """Finds genes by the names that they go by, given as pairs of a name and the gene's identifier."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        self._exact: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_key: dict[str, dict[str, None]] = defaultdict(dict)
        for name, gene in names:
            if name.strip():
                self._exact[name][gene] = self._by_key[name_key(name)][gene] = None

    def find(self, name: str) -> list[str]:
        """The genes with exactly this name or, if there are none, with another spelling of it."""
        return list(self._exact.get(name) or self._by_key.get(name_key(name), {}))
