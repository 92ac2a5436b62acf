"""Matching the gene names of one file to those of another."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.messages import examples

log = logging.getLogger(__name__)

DOUBTFUL = 0.5


class GeneNames:
    """The measured genes. A name matches as it is or, if that is unambiguous, in another case or Ensembl version."""

    def __init__(self, names: Iterable[str], expressed: Iterable[str], source: str, remedy: str) -> None:
        self.names, self.expressed, self.source, self.remedy = set(names), set(expressed), source, remedy
        spellings = defaultdict(list)
        for name in self.names:
            spellings[_key(name)].append(name)
        self.respelt = {key: own[0] for key, own in spellings.items() if len(own) == 1}

    def match(self, names: Iterable[str], source: object, least: float = 0.25) -> dict[str, str]:
        """Refuses if less than the share `least` of these names match, and of the expressed genes too."""
        given = list(dict.fromkeys(names))
        found = {name: own for name in given if (own := name if name in self.names else self.respelt.get(_key(name)))}
        share = max(
            len(found) / max(1, len(given)), len(self.expressed & {*found.values()}) / max(1, len(self.expressed))
        )
        if share < DOUBTFUL:
            problem = (
                f"The gene identifiers of {source} mostly do not match those of {self.source}: {len(found):,} of "
                f"{len(given):,} do. The first has {examples(name for name in given if name not in found)}; "
                f"the second has {examples(sorted(self.expressed - set(found.values())) or sorted(self.names))}."
            )
            if share < least:
                raise InputError(f"{problem} {self.remedy}")
            log.warning("%s", problem)
        if respelt := [f"{name} as {own}" for name, own in found.items() if name != own]:
            log.warning("%s: read %s.", source, examples(respelt))
        return found


def _key(name: str) -> str:
    return re.sub(r"^(ENS[A-Z]*G\d+)\.\d+$", r"\1", name.upper())
