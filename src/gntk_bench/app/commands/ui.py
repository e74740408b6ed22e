"""`gntk-bench ui`: MLflow's dashboard, on loopback, opened at a useful view."""

import argparse
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection
from typing import IO
from urllib.parse import urlsplit

import psutil

from gntk_bench.app.dashboard.refresh import refresh
from gntk_bench.app.dashboard.relay import HOST, Relay
from gntk_bench.app.dashboard.text import runs_address, table_address
from gntk_bench.app.dashboard.view import browser_storage
from gntk_bench.app.tracking.client import OFFLINE, existing, first_line
from gntk_bench.app.tracking.store import Store
from gntk_bench.errors import InputError

_START_SECONDS = 180
_KEEPING_THE_VIEW = (
    'For this view to survive Reload and Back, press "Override saved view" once, or add --relay.'
)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("gntk-bench ui", description="Open the MLflow dashboard.")
    parser.add_argument("--port", type=int, help="default: 5000, or a free one if that is taken")
    parser.add_argument("--uri", help="default: $MLFLOW_TRACKING_URI, or ./mlflow.db")
    parser.add_argument("--experiment", default="gntk-bench", help="default: %(default)s")
    parser.add_argument(
        "--relay",
        action="store_true",
        help="for a server's --uri: show its pages at a local address, where the view survives "
        "Reload and Back",
    )
    options = parser.parse_args(arguments)
    with existing(options.uri, to_write=True) as address:
        _show(Store.at(address, options.experiment, create=False), options.port, options.relay)


def _show(store: Store, port: int | None, relayed: bool) -> None:
    uri = store.address.uri
    if store.address.is_server and not relayed:  # it has its own dashboard
        _refresh(store)
        print(f"{uri.rstrip('/')}/{table_address(store.experiment_id)}")
        print(_KEEPING_THE_VIEW, file=sys.stderr)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _listen(port, store) as relay:
        if store.address.is_server:
            _refresh(store)
            _announce(relay, uri, store)
            relay.serve_forever()
        else:
            _serve(uri, relay, store)


def _refresh(store: Store) -> None:
    """A store that cannot be written to can still be looked at."""
    try:
        refresh(store, with_report=True)
    except Exception as error:  # each kind of store has its own
        print(f"warning: the dashboard may be out of date: {first_line(error)}", file=sys.stderr)


def _listen(wanted: int | None, store: Store) -> Relay:
    for port in (5000, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError):
            return Relay(port, lambda: browser_storage(store.experiment_id, store.runs("")))
    raise InputError(f"port {wanted} is taken or invalid: choose another with --port")


def _announce(relay: Relay, upstream: str, store: Store) -> None:
    relay.upstream = urlsplit(upstream)
    page = runs_address(store.experiment_id)
    print(f"http://{HOST}:{relay.server_port}/{page}", flush=True)
    print("Press Ctrl-C to stop.", file=sys.stderr)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def start_server(uri: str, port: int, output: IO[str], *options: str) -> psutil.Popen:
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", uri]
    command += ["--host", HOST, "--port", str(port), "--workers", "1", *options]
    # Job execution costs a dozen processes, and the server contacts Docker if PATH leads to it.
    extra = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": os.devnull}
    environment = os.environ | OFFLINE | extra
    return psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)


def _serve(uri: str, relay: Relay, store: Store) -> None:
    print("Starting MLflow...", file=sys.stderr)
    port = free_port()
    with tempfile.TemporaryFile("w+") as output:
        server = start_server(uri, port, output)
        try:
            _refresh(store)
            if comes_up(server, port):
                _announce(relay, f"http://{HOST}:{port}", store)
                relay.timeout = 1
                while server.poll() is None:
                    relay.handle_request()
        finally:
            stop(server)
        output.seek(0)
        raise InputError(f"MLflow's server stopped: {output.read()[-300:]}")


def comes_up(server: psutil.Popen, port: int) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            connection = HTTPConnection(HOST, port, timeout=5)
            connection.request("GET", "/health")
            if connection.getresponse().status == 200:
                return True
        time.sleep(0.25)
    return False


def stop(server: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [*server.children(recursive=True), server]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(family, timeout=5)[1]:
            process.kill()
