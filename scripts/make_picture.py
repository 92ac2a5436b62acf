"""Redraws docs/gene-page.png, the README's picture, from the bundled example. It needs Chromium."""

import io
import tempfile
from dataclasses import replace
from pathlib import Path

from browser import open_browser, wait_for
from PIL import Image

from lrsplice.api import run, view
from lrsplice.io.annotation import read_transcripts, write_gtf

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, open_browser(1366, 860) as browser:
        out, known = Path(scratch, "example"), Path(scratch, "known.gtf")
        # The isoform that the example switches to is left for discovery to find.
        truth = [t for t in read_transcripts(ROOT / "data/truth.gtf") if t.id != "G1-cassette"]
        with known.open("w") as stream:
            write_gtf(stream, [replace(t, gene_name=t.gene_id) for t in truth])
        run(ROOT / "data/samples.tsv", out, genome=ROOT / "data/genome.fa", annotation=known, method="dsr")
        with view(out, port=0) as viewer:
            browser.get(f"{viewer.url}gene?id=G1")
            wait_for(browser, "#violins")
            picture = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        ROOT / "docs/gene-page.png", optimize=True
    )
