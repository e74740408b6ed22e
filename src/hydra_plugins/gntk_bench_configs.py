"""Offers gntk-bench's architectures and data sets to any Hydra app, under `gntk_bench/`.

Every Hydra app in the environment imports this, so it imports nothing heavy.
"""

from dataclasses import asdict

from hydra._internal.core_plugins import file_config_source
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

from gntk_bench.app.schema import ArchConfig
from gntk_bench.config_folder import CONFIG_FOLDER

_PREFIX = "gntk_bench"
_OFFERED = ("arch", "dataset", "reading")
_BUILDER = {
    "_target_": "gntk_bench.app.build.architecture",
    "_recursive_": False,  # a rule's `_target_` is a function to keep, and not one to call
    "_convert_": "all",
}


class PrefixedConfigs(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if not any(str(CONFIG_FOLDER) in element.path for element in search_path.get_path()):
            search_path.append("gntk-bench", f"{PrefixedSource.scheme()}://{CONFIG_FOLDER}")


class PrefixedSource(file_config_source.FileConfigSource):
    """Shows part of the config folder as if it were a group."""

    @staticmethod
    def scheme() -> str:
        return "gntk-bench"

    def load_config(self, config_path: str) -> ConfigResult:
        inner = str(_unprefixed(config_path))
        found = super().load_config(inner)
        content = OmegaConf.to_container(found.config)
        assert isinstance(content, dict)
        if "defaults" in content:
            content["defaults"] = [
                f"/{_PREFIX}{item}" if str(item).startswith("/") else item
                for item in content["defaults"]
            ]
        elif inner.startswith("arch/"):
            content = _BUILDER | asdict(ArchConfig()) | content
        found.config = OmegaConf.create(content)
        return found

    def is_group(self, config_path: str) -> bool:
        inner = _unprefixed(config_path)
        return config_path in ("", _PREFIX) or (inner is not None and super().is_group(inner))

    def is_config(self, config_path: str) -> bool:
        inner = _unprefixed(config_path)
        return inner is not None and super().is_config(inner)

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        if config_path in ("", _PREFIX):
            groups = ["arch", "dataset"] if config_path else [_PREFIX]
            return [] if results_filter == ObjectType.CONFIG else groups
        files = (CONFIG_FOLDER / str(_unprefixed(config_path))).glob("*.yaml")
        return [] if results_filter == ObjectType.GROUP else sorted(path.stem for path in files)


def _unprefixed(config_path: str) -> str | None:
    prefix, _, inner = config_path.partition("/")
    offered = prefix == _PREFIX and inner.partition("/")[0].removesuffix(".yaml") in _OFFERED
    return inner if offered else None
