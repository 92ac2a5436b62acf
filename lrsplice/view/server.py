"""The viewer's web server, on a thread of its own."""

import socket
import threading
from concurrent.futures import Future
from contextlib import ExitStack

from cheroot.wsgi import Server
from flask import Flask

from lrsplice.runtime.errors import InputError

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
