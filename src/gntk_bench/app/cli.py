"""The `gntk-bench` command. Heavy imports wait until a command needs them."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from string import Template

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from gntk_bench.app import schema
from gntk_bench.app.configs import report_hidden_configs
from gntk_bench.app.messages import explain
from gntk_bench.app.overrides import quoted
from gntk_bench.app.saved_job import with_saved_job_spelled_out
from gntk_bench.config_folder import CONFIG_FOLDER

_PLAIN_COMMANDS = ("ui", "report", "predict", "sync")  # each is a module with a `main(arguments)`
_HYDRA_COMMANDS = ("check", "inspect")  # each has a config, and a module with `run_<name>`
_COMPARE = "compare"  # which plans a sweep


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"error: {message}")


@_one_line_errors()
def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else None
    try:
        if sys.argv[1:2] == ["-sc"] and sys.argv[-1].startswith("query="):
            _complete()
        elif command in _PLAIN_COMMANDS:
            import_module(f"gntk_bench.app.commands.{command}").main(sys.argv[2:])
        elif command in _HYDRA_COMMANDS:
            _launch(sys.argv.pop(1), str(command))
        elif command == _COMPARE:
            from gntk_bench.app.commands.compare import planned_sweep

            sys.argv[1:] = planned_sweep(sys.argv[2:])
            _launch("job", "config")
        else:
            sys.argv[1:] = with_saved_job_spelled_out(sys.argv[1:])
            _launch("job", "config")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)


def _launch(command: str, config_name: str) -> None:
    def task(config: DictConfig) -> None:
        with _one_line_errors():  # before Hydra adds lines of its own
            if command != "job":  # which records its own failures
                report_hidden_configs(HydraConfig.get().runtime)
            module = "job.task" if command == "job" else f"commands.{command}"
            getattr(import_module(f"gntk_bench.app.{module}"), f"run_{command}")(config)

    if command == "inspect" and len(sys.argv) > 1 and _is_a_path(sys.argv[1]):
        sys.argv[1:2] = "dataset=file", f"dataset.path={sys.argv[1]}"
    sys.argv[1:] = map(quoted, sys.argv[1:])
    schema.register()
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(_help(config_name))
        return
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, and `main` words them
    start = hydra.main(str(CONFIG_FOLDER), config_name, version_base="1.3")(task)
    if sys.argv[1:2] == ["-sc"]:  # shell completion starts no job, and must answer at once
        start()
        return
    from gntk_bench.app.sweep import ending_the_command

    with ending_the_command():
        start()


def _complete() -> None:
    """Hydra completes groups and keys, but knows nothing of the commands."""
    program, _, rest = os.environ.get("COMP_LINE", "").lstrip().partition(" ")
    first, ended, later = rest.lstrip().partition(" ")
    if not ended:
        commands = sorted((*_PLAIN_COMMANDS, *_HYDRA_COMMANDS, _COMPARE))
        print("".join(f"{name}\n" for name in commands if name.startswith(first)), end="")
    if ended and first in _HYDRA_COMMANDS:
        os.environ["COMP_LINE"] = f"{program} {later}"
        _launch(first, first)
    elif not (ended and first in (*_PLAIN_COMMANDS, _COMPARE)):
        _launch("job", "config")


def _help(config_name: str) -> str:
    """Hydra's own takes a second longer: it copies every schema a hundred times to list groups."""
    with hydra.initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        config = hydra.compose(config_name)
    template = OmegaConf.select(
        OmegaConf.load(CONFIG_FOLDER / f"{config_name}.yaml"), "hydra.help.template"
    )
    groups = "".join(
        f"{group.name}: {', '.join(sorted(option.stem for option in group.glob('*.yaml')))}\n"
        for group in sorted(CONFIG_FOLDER.iterdir())
        if any(group.glob("*.yaml"))
    )
    return Template(template).substitute(APP_CONFIG_GROUPS=groups, CONFIG=OmegaConf.to_yaml(config))


def _is_a_path(argument: str) -> bool:
    return os.path.exists(argument) or not re.match(r"-|[\w.+~@/]+=", argument)  # noqa: PTH110
