"""The viewer's routes. None takes a path from the visitor but /static, which holds only the package's own files."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException

from lrsplice.draw.pages import render, stylesheet
from lrsplice.runtime.errors import InputError
from lrsplice.viewer.access import guard

STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


class Content(Protocol):
    """What is shown. A query that makes no sense raises InputError."""

    title: str

    @property
    def report(self) -> Path | None: ...

    def index(self, query: Mapping[str, str]) -> dict[str, Any]: ...

    def export(self, query: Mapping[str, str]) -> str: ...

    def gene(self, query: Mapping[str, str], samples: list[str]) -> dict[str, Any]: ...

    def values(self, query: Mapping[str, str]) -> dict[str, Any]: ...


def create_app(content: Content, token: str = "") -> Flask:
    app = Flask(__name__, static_folder=STATIC)
    guard(app, token)
    lock = threading.Lock()  # the content's tables fill their caches on first use

    def page(template: str, **values: Any) -> str:
        return render(
            "lrsplice.viewer", template, title=content.title, has_report=bool(content.report), token=token, **values
        )

    @app.get("/")
    def index() -> str:
        return page("index.html")

    @app.get("/gene")
    def gene() -> str:
        return page("gene.html")

    @app.get("/viewer.css")
    def styles() -> Response:
        return Response(stylesheet(STATIC / "viewer.css"), mimetype="text/css")

    @app.get("/report")
    def report() -> Response:
        if not (path := content.report):
            abort(404, "This folder has no report.")
        return Response(path.read_bytes(), headers={"Content-Security-Policy": _REPORT_POLICY}, mimetype="text/html")

    @app.get("/export.tsv")
    def export() -> Response:
        with lock:
            text = content.export(request.args)
        headers = {"Content-Disposition": "attachment; filename=lrsplice.tsv"}
        return Response(text, headers=headers, mimetype="text/tab-separated-values")

    @app.get("/api/index")
    def index_rows() -> Response:
        with lock:
            return jsonify(content.index(request.args))

    @app.get("/api/gene")
    def gene_structure() -> Response:
        with lock:
            return jsonify(content.gene(request.args, request.args.getlist("sample")))

    @app.get("/api/values")
    def sample_values() -> Response:
        with lock:
            return jsonify(content.values(request.args))

    @app.errorhandler(InputError)
    def bad_query(error: InputError) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app
