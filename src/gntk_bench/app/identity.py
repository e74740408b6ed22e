"""What makes two jobs the same work."""

from collections.abc import Iterator, Mapping
from typing import Any

from hydra.utils import get_object

from gntk_bench.fingerprints import fingerprint, source_of
from gntk_bench.kernels.gntk import FORMULA_VERSION


def settings_key(settings: Mapping[str, Any]) -> str:
    """A hash of the settings that a job reads, and of the files that hold a user's `_target_`s."""
    own = sorted({path for path in _targets(settings) if not path.startswith("gntk_bench.")})
    return fingerprint(FORMULA_VERSION, settings, *(source_of(get_object(path)) for path in own))[
        :16
    ]


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, Mapping):
        yield from [node["_target_"]] if "_target_" in node else []
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _targets(child)
