"""Hydra composes each config twice, from files that it parses anew: half of a small job's time.

So tests remember what it made of the packaged files. `as_typed` runs without this.
"""

import os
import pickle
from contextlib import contextmanager
from unittest import mock

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.hydra import Hydra

_kept = {}


def _remembered(make, sources, *key):
    if any(
        source.provider in ("command-line", "hydra.searchpath in command-line")
        for source in sources
    ):
        return make()  # a test's own files, which it may edit
    key = repr(([source.path for source in sources], key))
    if key not in _kept:
        _kept[key] = pickle.dumps(make())
    return pickle.loads(_kept[key])


def _file(repository, config_path, load=ConfigRepository.load_config):
    return _remembered(lambda: load(repository, config_path), repository.sources, config_path)


def _config(
    loader,
    config_name,
    overrides,
    run_mode,
    *more,
    load=ConfigLoaderImpl.load_configuration,
    **options,
):
    def compose():
        return load(loader, config_name, overrides, run_mode, *more, **options)

    if any("hydra.searchpath" in override for override in overrides):
        return compose()
    config = _remembered(
        compose, loader.get_sources(), config_name, overrides, run_mode, more, options
    )
    config.hydra.runtime.cwd = os.getcwd()  # noqa: PTH109
    return config


def _mode(hydra, config_name, overrides, get=Hydra.get_mode):
    can_be_set = any(typed.startswith(("experiment=", "hydra.mode=")) for typed in overrides)
    return get(hydra, config_name, overrides) if can_be_set else None


@contextmanager
def remembering():
    with (
        mock.patch.object(ConfigRepository, "load_config", _file),
        mock.patch.object(ConfigLoaderImpl, "load_configuration", _config),
        mock.patch.object(Hydra, "get_mode", _mode),
    ):
        yield
