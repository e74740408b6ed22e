"""Which of a user's configs the packaged ones hide."""

import logging
from pathlib import Path
from typing import Any

from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.errors import InputError

log = logging.getLogger(__name__)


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
