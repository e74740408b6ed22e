"""MLflow's pages, passed on from its server with our view as the browser's own.

MLflow keeps a page's columns, charts and mode in the browser's storage, which only a script from
the page's own address can write. So the relay adds one to the first page.
"""

import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

HOST = "127.0.0.1"

_SCRIPT = Path(__file__).with_name("remember.js")
_TIMEOUT_SECONDS = 120
# These describe one connection, and not the message.
_NOT_PASSED_ON = {"host", "connection", "keep-alive", "transfer-encoding", "server", "date"}
# The first page is changed, so it must come whole and plain, and never from the browser's cache.
_NOT_FOR_FIRST_PAGE = {"accept-encoding", "if-none-match", "if-modified-since"}


class Relay(ThreadingHTTPServer):
    """Listens on loopback.

    Args:
        storage: gives what the browser should hold, by key. It is asked at each load of the page.

    Attributes:
        upstream: the address of MLflow's server. Set it before serving.
    """

    upstream: SplitResult
    request_queue_size = 64  # a page asks for dozens of files at once

    def __init__(self, port: int, storage: Callable[[], Mapping[str, Any]]) -> None:
        super().__init__((HOST, port), _Handler)
        self.storage = storage


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def relay(self) -> None:
        path = urlsplit(self.path).path
        # MLflow checks this itself, but sees only our request. Another name may be a site's own.
        if urlsplit(f"//{self.headers['Host']}").hostname not in (HOST, "localhost", "::1"):
            self.send_error(HTTPStatus.FORBIDDEN, f"use {HOST} or localhost")
        elif "/mlflow/assistant/" in path:  # the server would look for language models to call
            self.send_error(HTTPStatus.NOT_FOUND, "MLflow's assistant is off")
        else:
            with suppress(ConnectionError):  # the browser has moved on
                self._pass_on(is_first_page=(self.command, path) == ("GET", "/"))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *arguments: Any) -> None:
        """A line for every request would bury the address."""

    def _pass_on(self, is_first_page: bool) -> None:
        upstream = self.server.upstream
        left_out = _NOT_PASSED_ON | (_NOT_FOR_FIRST_PAGE if is_first_page else set())
        left_out = left_out | {"cookie"}  # those of every port of this machine
        headers = {k: v for k, v in self.headers.items() if k.lower() not in left_out}
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        kind = HTTPSConnection if upstream.scheme == "https" else HTTPConnection
        with closing(kind(str(upstream.hostname), upstream.port, timeout=_TIMEOUT_SECONDS)) as link:
            try:
                link.request(self.command, upstream.path.rstrip("/") + self.path, body, headers)
                answer = link.getresponse()
            except (OSError, HTTPException) as error:
                self.send_error(HTTPStatus.BAD_GATEWAY, "MLflow does not answer", str(error))
                return
            self.send_response(answer.status)
            if is_first_page and answer.status == HTTPStatus.OK:
                self._send_first_page(answer)
            else:
                self._send_headers(answer, _NOT_PASSED_ON)
                shutil.copyfileobj(answer, self.wfile)

    def _send_first_page(self, answer: HTTPResponse) -> None:
        entries = json.dumps(self.server.storage()).replace("<", "\\u003c")  # names are a user's
        script = f"<head><script>{_SCRIPT.read_text()}remember({entries});</script>"
        page = answer.read().replace(b"<head>", script.encode(), 1)
        self.send_header("Cache-Control", "no-store")
        self._send_headers(answer, _NOT_PASSED_ON | {"content-length", "cache-control"})
        self.wfile.write(page)

    def _send_headers(self, answer: HTTPResponse, left_out: set[str]) -> None:
        for name, value in answer.getheaders():
            if name.lower() not in left_out:
                self.send_header(name, value)
        self.end_headers()
