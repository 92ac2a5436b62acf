"""A genome that lacks an index is made ready once for all steps, and kept."""

from pathlib import Path

from lrsplice.io.genome import Genome, open_genome
from lrsplice.runtime.claim import Claim
from lrsplice.runtime.record import place


class RunGenome:
    def __init__(self, source: Path, out: Path, scratch: Path) -> None:
        """Writes to `scratch` alone. `path` is what the steps are to read, once `keep` has been called."""
        self._claim = claim = Claim("genome", out / "genome", inputs=[source])
        claim.options = {"genome": place(source, claim.folder)}
        self._kept = claim.is_done()
        opened = open_genome(claim.out / min(claim.earlier().files, key=len) if self._kept else source, scratch)
        self.opened = Genome(opened.path, opened.index, source)
        self._ready = opened.path == source
        self.path = source if self._ready else claim.out / opened.path.name

    def keep(self) -> None:
        if self._ready:
            self._claim.withdraw()
        elif not self._kept:
            with self._claim.hold(), self._claim.draft() as draft:
                for file in (Path(f"{self.opened.path}{suffix}") for suffix in ("", ".fai", ".gzi")):
                    if file.exists():
                        file.rename(draft / file.name)
