"""Who may see the viewer: this computer alone, or whoever has the token."""

import hashlib
import ipaddress
import secrets
from urllib.parse import urlencode, urlsplit

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response

from lrsplice.runtime.errors import InputError

LOOPBACK = "127.0.0.1"
SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def choose_token(host: str, token: str | bool) -> str:
    """The token that visitors must show, or an empty one if this computer alone can reach the viewer."""
    if not token and not is_loopback(host):
        raise InputError(f"On {host}, other computers could see the data. Add --share, which asks them for a token.")
    if isinstance(token, str) and token:
        if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.replace("-", "").replace("_", "").isalnum()):
            raise InputError(f"A token needs {SHORTEST_TOKEN} or more letters, digits, - and _. Choose another.")
        return token
    return secrets.token_urlsafe(24) if token else ""


def guard(app: Flask, token: str) -> None:
    app.before_request(lambda: _check_token(token) if token else _check_host())


def _check_host() -> None:
    """A web page can point its own name at this computer, and would then pass for the viewer (DNS rebinding)."""
    if not is_loopback(urlsplit(f"//{request.host}").hostname or "") or "Host" not in request.headers:
        abort(403, "This viewer answers only to localhost. Start it with --share to reach it under another name.")


def _check_token(token: str) -> Response | None:
    """The token moves from the address into a cookie, which a rebound name does not get either."""
    cookie = f"lrsplice_{hashlib.sha256(token.encode()).hexdigest()[:8]}"  # viewers on one host share their cookies
    if not any(_same(given, token) for given in (request.args.get("token"), request.cookies.get(cookie))):
        abort(403, "This viewer needs a token. Open the whole link that lrsplice view printed.")
    if "token" not in request.args or request.endpoint not in ("index", "gene"):
        return None
    rest = urlencode([(name, value) for name, value in request.args.items(multi=True) if name != "token"])
    response = redirect(f"{'gene' if request.endpoint == 'gene' else './'}{'?' * bool(rest)}{rest}")
    response.set_cookie(cookie, token, httponly=True, samesite="Lax")
    return response


def _same(given: str | None, token: str) -> bool:
    return secrets.compare_digest((given or "").encode(), token.encode())
