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
from pathlib import Path
from typing import IO

import psutil

from gntk_bench.app.tracking.store import OFFLINE, VIEW, Store, is_server, resolve_uri
from gntk_bench.errors import InputError

_HOST = "127.0.0.1"
_START_SECONDS = 180


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("gntk-bench ui", description="Open the MLflow dashboard.")
    parser.add_argument("--port", type=int, help="default: 5000, or a free one if that is taken")
    parser.add_argument("--uri", help="default: $MLFLOW_TRACKING_URI, or ./mlflow.db")
    parser.add_argument("--experiment", default="gntk-bench", help="default: %(default)s")
    options = parser.parse_args(arguments)

    uri = resolve_uri(options.uri, Path.cwd())
    store = Store.existing(uri, options.experiment)
    store.share_view()
    view = (
        f"/#/experiments/{store.experiment_id}/runs"
        f"?workflowType=machine_learning&viewStateShareKey={VIEW}"
    )
    if is_server(uri):  # which has its own dashboard
        print(uri.rstrip("/") + view)
    else:
        _serve(uri, _free_port(options.port), view)


def _free_port(wanted: int | None) -> int:
    for port in (5000, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((_HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"port {wanted} is taken or invalid: choose another with --port")


def start_server(uri: str, port: int, output: IO[str], *options: str) -> psutil.Popen:
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", uri]
    command += ["--host", _HOST, "--port", str(port), "--workers", "1", *options]
    # Job execution costs a dozen processes, and the server contacts Docker if PATH leads to it.
    extra = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": os.devnull}
    environment = os.environ | OFFLINE | extra
    return psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)


def _serve(uri: str, port: int, view: str) -> None:
    print("Starting MLflow...", file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryFile("w+") as output:
        server = start_server(uri, port, output)
        try:
            if comes_up(server, port):
                print(f"http://{_HOST}:{port}{view}", flush=True)
                print("Press Ctrl-C to stop.", file=sys.stderr)
                server.wait()
        except KeyboardInterrupt:
            return
        finally:
            stop(server)
        output.seek(0)
        raise InputError(f"MLflow's server stopped: {output.read()[-300:]}")


def comes_up(server: psutil.Popen, port: int) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            connection = HTTPConnection(_HOST, port, timeout=5)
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
