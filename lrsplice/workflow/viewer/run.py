"""`view`: serve the viewer of a folder."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from lrsplice.runtime.arguments import one_or_many
from lrsplice.view.access import LOOPBACK, choose_token
from lrsplice.view.app import create_app
from lrsplice.view.server import Viewer
from lrsplice.workflow.viewer.content import FolderContent
from lrsplice.workflow.viewer.folder import Folder


@one_or_many
def view(
    folder: Path | str,
    *,
    results: Sequence[Path | str] = (),
    annotation: Path | str | None = None,
    host: str = LOOPBACK,
    port: int | None = None,
    token: str | bool = False,
) -> Viewer:
    """Start a read-only viewer of a folder that `run`, `quantify` or `discover` wrote, and return at once.

    The viewer has a `url`, and serves until its `close()`, or the end of a `with` block. `results` are tables of
    `test` or `import`, beside those in `folder`/results. `annotation` marks junctions as annotated or novel.
    A `host` beyond loopback needs a `token`: True makes a random one. `port` is by default the first free from 8765.
    """
    secret = choose_token(host, token)
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        opened = Folder(Path(folder), [Path(r) for r in results], Path(annotation) if annotation else None, scratch)
        viewer = Viewer(create_app(FolderContent(opened), secret), host, port, secret)
        viewer.cleanup.push(cleanup.pop_all())
        return viewer
