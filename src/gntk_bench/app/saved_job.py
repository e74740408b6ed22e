"""From the `.hydra/config.yaml` that a job left, to the command that runs that job again.

Hydra cannot run that file itself: it has the settings, but neither the names of the options that
they came from nor what `hydra` must do round a job.
"""

import argparse
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hydra
from omegaconf import OmegaConf

from gntk_bench.app import schema
from gntk_bench.app.configs import composed
from gntk_bench.app.overrides import literal
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.errors import InputError
from gntk_bench.results import NAMED_GROUPS

_GROUPS = (*NAMED_GROUPS, "search", "classifier", "backend", "recipe", "trainer", "study", "entry")


def with_saved_job_spelled_out(arguments: list[str]) -> list[str]:
    """Unchanged, unless they name such a file, by its path or by Hydra's flags."""
    parser = argparse.ArgumentParser("gntk-bench", add_help=False, allow_abbrev=False)
    parser.add_argument("--config-path", "-cp")
    parser.add_argument("--config-dir", "-cd")
    parser.add_argument("--config-name", "-cn", default="config")
    flags, rest = parser.parse_known_args(arguments)
    if rest and rest[0].endswith(".yaml") and Path(rest[0]).is_file():
        file = Path(rest.pop(0))
        if not _is_saved(file):
            raise InputError(
                f"{file} is no job's .hydra/config.yaml: for your own, see --config-dir"
            )
    else:
        name = f"{flags.config_name.removesuffix('.yaml')}.yaml"
        folder = flags.config_path or flags.config_dir
        if not (folder and _is_saved(file := Path(folder, name))):
            return arguments
        if not flags.config_path:
            flags.config_dir = None
    from gntk_bench.app.sweep import public

    command = [*_command(file, flags.config_dir), *rest]
    print(f"That job is: gntk-bench {shlex.join(public(command))}", file=sys.stderr)
    return command


def _is_saved(file: Path) -> bool:
    keys = set(_read(file)) if file.is_file() else set()
    return "defaults" not in keys and keys >= set(NAMED_GROUPS)


def _read(file: Path) -> Any:
    return OmegaConf.to_container(OmegaConf.load(file))


def _command(file: Path, config_dir: str | None) -> list[str]:
    """The job's options, and each value in which the file differs from what they give today."""
    if not file.with_name("hydra.yaml").is_file():
        raise InputError(f"{file} needs its job's hydra.yaml beside it, which names its options")
    record = _read(file.with_name("hydra.yaml"))["hydra"]
    config_dir = config_dir or _config_dir(record["runtime"])
    choices = {group: record["runtime"]["choices"].get(group) for group in _GROUPS}
    if choices["entry"]:  # which sets these
        del choices["method"], choices["arch"]
    usual = _read(CONFIG_FOLDER / "config.yaml")["defaults"]
    overrides = [f"{g}={name}" for g, name in choices.items() if name and {g: name} not in usual]
    overrides += [typed for typed in record["overrides"]["task"] if typed.startswith("~")]
    schema.register()
    with hydra.initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        today: Any = OmegaConf.to_container(composed(overrides, config_dir))
    flags = ["--config-dir", config_dir] if config_dir else []
    return [*flags, *overrides, *_differences(_read(file), today)]


def _config_dir(runtime: dict[str, Any]) -> str | None:
    """From where the command was typed if it was inside that, since the whole may have moved."""
    for source in runtime["config_sources"]:
        if source["provider"] == "command-line":
            folder = Path(source["path"])
            is_inside = folder.is_relative_to(runtime["cwd"])
            moved = folder.relative_to(runtime["cwd"]) if is_inside else folder
            return str(moved if moved.is_dir() else folder)
    return None


def _differences(saved: dict[str, Any], today: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """A key that an earlier release lacked gets the value that stands for what it did."""
    from gntk_bench.comparison.identity import ADDED_KEYS

    implied = {name: ADDED_KEYS[prefix + name] for name in today if prefix + name in ADDED_KEYS}
    for name, value in (implied | saved).items():
        if name not in today:
            yield f"+{prefix}{name}={literal(value)}"
        elif isinstance(value, dict) and isinstance(today[name], dict):
            yield from _differences(value, today[name], f"{prefix}{name}.")
        elif value != today[name]:
            yield f"{prefix}{name}={literal(value)}"
