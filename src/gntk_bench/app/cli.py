"""The `gntk-bench` command. Heavy imports wait until a command needs them."""

import os
import sys
from importlib import import_module
from pathlib import Path

import hydra
from omegaconf import DictConfig

from gntk_bench.app import schema
from gntk_bench.app.messages import explain
from gntk_bench.app.sweep import close_sweep

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ inside the package; a checkout has it at the top.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"

_PLAIN_COMMANDS = ("ui",)  # each is a module with a `main(arguments)`
_HYDRA_COMMANDS = {"check": "check"}  # each has a module with `run_<name>`, and a primary config


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else None
    try:
        if command in _PLAIN_COMMANDS:
            import_module(f"gntk_bench.app.{command}").main(sys.argv[2:])
        elif command in _HYDRA_COMMANDS:
            _launch(sys.argv.pop(1), _HYDRA_COMMANDS[command])
        else:
            _launch("job", "config")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"error: {message}")


def _launch(command: str, config_name: str) -> None:
    def task(config: DictConfig) -> None:
        getattr(import_module(f"gntk_bench.app.{command}"), f"run_{command}")(config)

    schema.register()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and `main` words them
    try:
        hydra.main(str(CONFIG_FOLDER), config_name, version_base="1.3")(task)()
    finally:
        close_sweep("FAILED")
