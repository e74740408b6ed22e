"""Stopping on Ctrl-C or SIGTERM, and taking the launcher's jobs along."""

import _thread
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE_SECONDS = 10
_RETRY_SECONDS = 0.05


class Interrupted(SystemExit):
    """Not a `KeyboardInterrupt`, which Lightning would turn into status 1."""


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    def interrupt(number: int, frame: object) -> None:
        raise Interrupted(128 + number)

    def repeat_if_lost(lost: Any) -> None:
        """Python drops what a finaliser or a callback from C raises, as while Numba compiles."""
        if isinstance(lost.exc_value, Interrupted):
            number = lost.exc_value.args[0] - 128
            threading.Timer(_RETRY_SECONDS, _thread.interrupt_main, [number]).start()
        else:
            usual_hook(lost)

    usual_hook, sys.unraisablehook = sys.unraisablehook, repeat_if_lost
    before = [signal.signal(number, interrupt) for number in _SIGNALS]
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in zip(_SIGNALS, before, strict=True):
            signal.signal(number, handler)


def stop_submitted_jobs(launcher: Mapping[str, Any]) -> None:
    """submitit's jobs outlive their sweep and ignore SIGTERM. joblib stops its own."""
    target = launcher["_target_"]
    if target.endswith("submitit_launcher.SlurmLauncher"):
        folder = Path(launcher["submitit_folder"].partition("%")[0])
        if jobs := [path.name for path in folder.glob("*") if re.fullmatch(r"[\d_]+", path.name)]:
            for how in (["--state=RUNNING", "--signal=INT"], []):  # INT lets a job close its run
                subprocess.run(["scancel", "--quiet", *how, *jobs], check=False)
    elif target.endswith("submitit_launcher.LocalLauncher"):
        import psutil

        controllers = psutil.Process().children()
        family = psutil.Process().children(recursive=True)
        for task in set(family) - set(controllers):
            with suppress(psutil.NoSuchProcess):
                task.send_signal(signal.SIGINT)
        for process in psutil.wait_procs(family, timeout=_GRACE_SECONDS)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
