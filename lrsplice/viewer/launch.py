"""`view`: serve the viewer of a folder, on a thread of its own."""

import socket
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from cheroot.wsgi import Server
from flask import Flask

from lrsplice.runtime.errors import InputError
from lrsplice.runtime.options import one_or_many
from lrsplice.store.results import Result
from lrsplice.viewer.access import LOOPBACK, choose_token
from lrsplice.viewer.app import create_app
from lrsplice.viewer.content import FolderContent
from lrsplice.viewer.folder import Folder
from lrsplice.viewer.options import PORT

USUAL_PORTS = range(8765, 8815)
LONGEST_REQUEST = 256 * 1024  # bytes; a pasted list of genes is part of the address


class Viewer:
    """A running viewer. `url` opens it, and holds the token if there is one."""

    def __init__(self, app: Flask, host: str, port: int | None, token: str) -> None:
        started: Future[Server] = Future()
        # The server's workers inherit from this thread: as daemons, they do not keep Python from ending.
        self._thread = threading.Thread(target=_serve, args=(app, host, port, started), daemon=True)
        self._thread.start()
        self._server, self.cleanup = started.result(), ExitStack()
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._server.bind_addr[1]}/" + f"?token={token}" * bool(token)

    def wait(self) -> None:
        """Until it is closed, or the user interrupts."""
        self._thread.join()

    def close(self) -> None:
        self._server.stop()
        self.cleanup.close()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@one_or_many
def view(
    folder: Path | str,
    *,
    results: Sequence[Path | str | Result] = (),
    annotation: Path | str | None = None,
    host: str = LOOPBACK,
    port: int | None = PORT.default,
    token: str | bool = False,
) -> Viewer:
    """Start a read-only viewer of a folder that `run`, `quantify` or `discover` wrote, and return at once.

    The viewer has a `url`, and serves until its `close()`, or the end of a `with` block. `results` come from
    `test` or `import`, and are shown with those in `folder`/results. `annotation` marks junctions as annotated or
    novel. A `host` beyond loopback needs a `token`: True makes a random one. `port` is by default the first free one
    from 8765.
    """
    port = None if port is None else PORT.check(port)
    results = [results] if isinstance(results, Result) else results
    secret = choose_token(host, token)
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        opened = Folder(Path(folder), results, Path(annotation) if annotation else None, scratch)
        viewer = Viewer(create_app(FolderContent(opened), secret), host, port, secret)
        viewer.cleanup.push(cleanup.pop_all())
        return viewer


def _serve(app: Flask, host: str, port: int | None, started: Future[Server]) -> None:
    try:
        started.set_result(_listening(app, host, port))
    except Exception as error:
        started.set_exception(error)
    else:
        started.result().serve()


def _listening(app: Flask, host: str, port: int | None) -> Server:
    for number in USUAL_PORTS if port is None else [port]:
        server = Server((host, number), app, numthreads=4, request_queue_size=64, shutdown_timeout=1)
        server.max_request_header_size, server.max_request_body_size = LONGEST_REQUEST, 1
        try:
            server.prepare()
            return server
        except OSError as error:
            cause = error
    raise InputError(f"Cannot listen on {host}, port {number} ({cause}). Choose another --port or --host.")
