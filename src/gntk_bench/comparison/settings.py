"""The command line's settings, from the same files, without Hydra.

This knows only the forms of `defaults` and `${...}` that the packaged groups use, and a test holds
it equal to Hydra on every option.
"""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import reduce
from typing import Any

import yaml

from gntk_bench.architecture import Architecture
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.errors import InputError, require_choice
from gntk_bench.networks.recipe import Recipe

# What Hydra takes from its schema, where a file is silent.
_SCHEMA: dict[str, dict[str, Any]] = {
    "arch": {field.name: field.default for field in fields(Architecture)},
    "recipe": {field.name: field.default for field in fields(Recipe)},
    "backend": {"device": "${trainer.accelerator}", "dtype": "float64", "memory_gb": None},
}
_NEED_HYDRA = ("hydra", "tracking", "entry", "experiment")
# Their `_target_`, or Lightning, checks the keys.
_OPEN_GROUPS = ("dataset", "method", "search", "classifier", "trainer")


def options_of(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIG_FOLDER / group).glob("*.yaml"))


def default_choices() -> dict[str, str | None]:
    """The option that each group takes unless another is chosen."""
    listed = (item for item in _read("config")["defaults"] if isinstance(item, dict))
    choices = {group: option for item in listed for group, option in item.items()}
    return {group: option for group, option in choices.items() if group not in _NEED_HYDRA}


def compose(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Each key is a group or a dotted key, as on the command line.

    A group takes an option's name, or its content as a mapping or a dataclass.
    """
    choices = default_choices()
    settings = {k: v for k, v in _read("config").items() if k not in ("defaults", *_NEED_HYDRA)}
    for group, default in choices.items():
        settings[group] = _SCHEMA.get(group, {}) | _content(group, overrides.get(group, default))
    for key, value in overrides.items():
        if key not in choices:
            _set(settings, key, value)
    return _resolved(settings, settings, "")


def _content(group: str, choice: Any) -> dict[str, Any]:
    if choice is None:
        return {}
    if is_dataclass(choice):
        return {field.name: getattr(choice, field.name) for field in fields(choice)}
    if isinstance(choice, Mapping):
        return dict(choice)
    require_choice(group, choice, options_of(group))
    return _with_defaults(f"{group}/{choice}")


def _with_defaults(name: str) -> dict[str, Any]:
    content, inherited = _read(name), dict[str, Any]()
    for parent in content.pop("defaults", ()):
        if parent.startswith("/"):
            inherited |= _with_defaults(parent.removeprefix("/").removesuffix("@_here_"))
        elif parent != "_self_":
            inherited |= _with_defaults(f"{name.rpartition('/')[0]}/{parent}")
    return inherited | content


def _read(name: str) -> dict[str, Any]:
    return yaml.safe_load((CONFIG_FOLDER / f"{name}.yaml").read_text(encoding="utf-8"))


def _set(settings: dict[str, Any], key: str, value: Any) -> None:
    *path, last = key.split(".")
    node = settings
    for step in path:
        require_choice(f"in {key}, {step}", step, [k for k in node if isinstance(node[k], dict)])
        node[step] = dict(node[step])  # it may be the caller's
        node = node[step]
    if not path or path[0] not in _OPEN_GROUPS:
        require_choice(f"a key of {'.'.join(path) or 'the settings'}", last, list(node))
    if isinstance(node.get(last), dict) and isinstance(value, Mapping):
        for name, inner in value.items():
            _set(settings, f"{key}.{name}", inner)
    else:
        node[last] = value


def _resolved(node: Any, settings: dict[str, Any], key: str) -> Any:
    if isinstance(node, dict):
        return {k: _resolved(value, settings, f"{key}.{k}") for k, value in node.items()}
    if not isinstance(node, str):
        return node
    if node == "???":
        raise InputError(f"{key[1:]} is required")
    if reference := re.fullmatch(r"\$\{([\w.]+)\}", node):
        return reduce(dict.__getitem__, reference[1].split("."), settings)
    return node
