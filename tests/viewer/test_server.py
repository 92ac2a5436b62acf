"""Who is let in, and what is served. Only the tests that say so open a port, on loopback."""

import os
import re
import signal
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from lrsplice import api
from lrsplice.runtime.errors import InputError
from lrsplice.viewer.access import choose_token
from lrsplice.viewer.app import create_app
from lrsplice.viewer.content import FolderContent
from lrsplice.viewer.folder import Folder

TOKEN = "a-token-of-enough-letters"
ROUTES = "/ /gene /report /export.tsv /viewer.css /static/gene.js /api/index /api/gene?id=ALPHA".split()
fetch = build_opener(ProxyHandler({})).open


def client_of(folder, token=""):
    return create_app(FolderContent(Folder(folder, (), None, folder)), token).test_client()


@pytest.fixture(scope="module")
def client(run_folder):
    return client_of(run_folder)


def test_only_loopback_names_are_answered(client):
    for route in ROUTES:
        assert client.get(route).status_code == 200
        assert client.get(route, headers={"Host": "rebound.example:8765"}).status_code == 403
    wanted = {"127.0.0.1:9": 200, "[::1]:9": 200, "localhost.example": 403, "127.0.0.1.example": 403, "[": 403}
    assert {host: client.get("/", headers={"Host": host}).status_code for host in wanted} == wanted


def test_a_token_guards_every_route_and_moves_into_a_cookie(run_folder):
    client = client_of(run_folder, TOKEN)
    for route in ROUTES:
        for given in ("", "token=wrong", "token=é"):
            refusal = client.get(route + "?&"["?" in route] + given)
            assert refusal.status_code == 403 and TOKEN not in refusal.text
    entry = client.get(f"/gene?id=ALPHA&token={TOKEN}")
    assert entry.location == "gene?id=ALPHA" and "HttpOnly" in entry.headers["Set-Cookie"]
    assert all(client.get(route).status_code == 200 for route in ROUTES)


def test_other_addresses_need_a_strong_token(cli, run_folder):
    assert choose_token("localhost", False) == ""
    assert len(choose_token("0.0.0.0", True)) >= 32 and choose_token("::", True) != choose_token("::", True)
    for token in (False, "", "short", "has spaces and is long enough"):
        with pytest.raises(InputError):
            choose_token("0.0.0.0", token)
    refusal = cli("view", run_folder, "--host", "0.0.0.0", "--token")
    assert refusal.exit_code == 1 and "--share" in refusal.stderr


def test_nothing_else_is_served_and_nothing_is_accepted(client, run_folder, tmp_path):
    for path in ("/study/study.json", "/static/../app.py", "/static/%2e%2e/app.py", "/report/../study/psi.tsv"):
        assert client.get(path).status_code == 404
    assert client.get("/export.tsv?table=../study/psi").status_code == 400
    assert {client.open("/api/index", method=method).status_code for method in ("POST", "PUT", "DELETE")} == {405}
    (tmp_path / "study").symlink_to(run_folder / "study")
    (tmp_path / "report.html").symlink_to(run_folder / "report.html")
    assert client_of(tmp_path).get("/report").status_code == 404


@pytest.mark.parametrize(
    "route",
    "index?q=x index?page=inf index?complexity=many gene gene?id=<script> gene?id=ALPHA&by=x gene?id=ALPHA&result=x "
    "gene?id=ALPHA&platform=array values?id=ALPHA values?id=ALPHA&event=x".split(),
)
def test_a_bad_query_gets_a_message_in_plain_text(client, route):
    answer = client.get(f"/api/{route}")
    assert (answer.status_code, answer.mimetype) == (400, "text/plain")


def test_a_taken_port_is_named(run_folder):
    with api.view(run_folder / "discovery", port=0) as first:
        port = int(first.url.split(":")[2].strip("/"))
        with pytest.raises(InputError, match=f"port {port}"):
            api.view(run_folder / "discovery", port=port)
        assert fetch(first.url).status == 200


def test_the_command_serves_on_loopback_changes_nothing_and_stops_on_ctrl_c(run_folder):
    def files():
        return {path: path.stat().st_mtime_ns for path in run_folder.rglob("*")}

    program = "import signal; signal.signal(2, signal.default_int_handler); from lrsplice.cli.main import main; main()"
    command, before = [sys.executable, "-c", program, "view", run_folder, "--port", "0", "--token"], files()
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"LRSPLICE_TOKEN": TOKEN}
    ) as run:
        try:
            address = re.search(rf"(http://127.0.0.1:\d+/)\?token={TOKEN}", run.stderr.readline())[1]
            assert b"ALPHA" in fetch(f"{address}export.tsv?token={TOKEN}").read()
            with pytest.raises(HTTPError, match="403"):
                fetch(address)
            run.send_signal(signal.SIGINT)
            assert run.wait(30) == 0
        finally:
            run.kill()
    assert files() == before
