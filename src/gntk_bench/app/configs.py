"""A user's own configs: composing with them, and which of them the packaged ones hide."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import hydra
from omegaconf import DictConfig

from gntk_bench.app.overrides import literal
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.errors import InputError

log = logging.getLogger(__name__)


def composed(overrides: Iterable[str], config_dir: str | None) -> DictConfig:
    """A job's config, as under `--config-dir`. Hydra must be initialised."""
    own = (
        [f"hydra.searchpath={literal([f'file://{Path(config_dir).resolve()}'])}"]
        if config_dir
        else []
    )
    return hydra.compose("config", [*own, *overrides])


def report_hidden_configs(runtime: Any) -> None:
    """Hydra prefers a packaged file to a user's of the same name, and says nothing."""
    sources = runtime.config_sources
    if not any(
        source.provider == "main" and Path(source.path) == CONFIG_FOLDER for source in sources
    ):
        return
    chosen = {Path(f"{group}/{option}.yaml") for group, option in runtime.choices.items()}
    for folder in (Path(source.path) for source in sources if source.schema == "file"):
        for packaged in sorted(CONFIG_FOLDER.rglob("*.yaml")):
            name = packaged.relative_to(CONFIG_FOLDER)
            if (folder / name).is_file() and not packaged.samefile(folder / name):
                message = f"{folder / name} is hidden by the packaged {name}: rename yours"
                if name in chosen:
                    raise InputError(message)
                log.warning("warning: %s", message)
