"""From a config's `_target_` and its other keys to an object."""

import inspect
import pydoc
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError, require_choice

Settings = Mapping[str, Any]


def construct(group: str, settings: Settings, offered: Settings | None = None) -> Any:
    """Call the `_target_` with the other keys, and with each of `offered` that it names.

    A key that has a `_target_` of its own is passed as a function, with its other keys bound.
    """
    target, arguments = target_of(group, settings)
    for key, value in arguments.items():
        if isinstance(value, dict) and "_target_" in value:
            function, bound = target_of(f"{group}.{key}", value)
            arguments[key] = partial(function, **bound)
    wanted = inspect.signature(target).parameters
    arguments = {key: value for key, value in (offered or {}).items() if key in wanted} | arguments
    require_call(group, target, **arguments)
    return target(**arguments)


def factory(group: str, settings: Any) -> Callable[[], Any]:
    """A function that calls the `_target_`, and first those among its arguments."""
    if not isinstance(settings, Mapping):
        raise InputError(f"{group} needs a _target_ for each entry; got {settings!r}")
    target, arguments = target_of(group, settings)
    require_call(group, target, **arguments)
    inner = {
        key: factory(f"{group}.{key}", value)
        for key, value in arguments.items()
        if isinstance(value, Mapping) and "_target_" in value
    }
    return lambda: target(**arguments | {key: make() for key, make in inner.items()})


def target_of(group: str, settings: Settings) -> tuple[Callable[..., Any], dict[str, Any]]:
    """What `_target_` names, and the other keys."""
    arguments = dict(settings)
    if "_target_" not in arguments:
        raise InputError(f"{group} needs a _target_; it has only {', '.join(arguments)}")
    path = arguments.pop("_target_")
    if callable(path):  # given from Python
        return path, arguments
    try:
        found, cause = pydoc.locate(str(path)), "there is no such name"
    except pydoc.ErrorDuringImport as error:
        found, cause = None, repr(error.value)
    if not callable(found):
        raise InputError(f"{group}: cannot import {path} ({cause}); is it on PYTHONPATH?")
    return found, arguments


def require_call(group: str, target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    try:
        inspect.signature(target).bind(*args, **kwargs)
    except TypeError as error:
        raise InputError(f"{group}: {target.__name__}: {error}") from None


def architecture(**settings: Any) -> Architecture:
    for key in settings:
        require_choice("a key of arch", key, [field.name for field in fields(Architecture)])
    return Architecture(**{**settings, "aggregate": rules(settings["aggregate"])})


def rules(aggregate: Any) -> Any:
    """`arch.aggregate`, with a function in place of each `_target_`."""
    if isinstance(aggregate, list):
        return [rules(rule) for rule in aggregate]
    if not isinstance(aggregate, dict):
        return aggregate
    target, arguments = target_of("arch.aggregate", aggregate)
    require_call("arch.aggregate", target, "graph", "self_weight", **arguments)
    return partial(target, **arguments)
