"""What a program can be written against: exported names, commands and config keys."""

import inspect
import io
import re
from contextlib import redirect_stdout, suppress
from dataclasses import fields
from unittest import mock

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

import gntk_bench
from gntk_bench.app import cli, schema
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.graphs import GraphSet


def key_paths(tree, prefix=""):
    """Every dotted key in a JSON value. A list's items share its name."""
    if isinstance(tree, list):
        return {path for item in tree for path in key_paths(item, prefix)}
    if not isinstance(tree, dict):
        return set()
    below = (key_paths(value, f"{prefix}{key}.") for key, value in tree.items())
    return {f"{prefix}{key}" for key in tree}.union(*below)


def parameters(function):
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def signatures():
    """Of each export, and of the public methods that this package gives it."""
    found = {"load_graphs options": parameters(ReadOptions)}
    for name in gntk_bench.__all__:
        export = getattr(gntk_bench, name)
        found[name] = parameters(export)
        for member, method in inspect.getmembers(export, inspect.isfunction):
            if not member.startswith("_") and method.__module__.startswith("gntk_bench."):
                found[f"{name}.{member}"] = parameters(method)
    return found


def graph_set_members():
    names = [*dir(GraphSet), *(field.name for field in fields(GraphSet))]
    return sorted({name for name in names if not name.startswith("_")})


def commands():
    """Each command's flags."""
    found = {}
    for command in ("ui", "report", "predict", "sync", "check", "inspect"):
        with (
            mock.patch("sys.argv", ["gntk-bench", command, "--help"]),
            redirect_stdout(io.StringIO()) as out,
            suppress(SystemExit),
        ):
            cli.main()
        found[command] = sorted(set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", out.getvalue())))
    return found


def choices():
    """Every `group=option`, by the config that takes it."""
    files = (path.relative_to(CONFIG_FOLDER) for path in CONFIG_FOLDER.glob("*/*.yaml"))
    return ["check", "inspect", "config", *sorted(f"config {f.parent}={f.stem}" for f in files)]


def config_keys(choice):
    schema.register()
    name, *overrides = choice.split()
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        return key_paths(OmegaConf.to_container(compose(name, overrides)))


def targets():
    texts = (path.read_text() for path in CONFIG_FOLDER.rglob("*.yaml"))
    return sorted({t for text in texts for t in re.findall(r"_target_: (gntk_bench[\w.]+)", text)})
