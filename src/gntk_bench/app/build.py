"""What needs Hydra to be built. Other apps' configs name `architecture` by this module."""

from hydra.utils import instantiate

from gntk_bench.comparison.targets import Settings, architecture, construct, require_call, target_of
from gntk_bench.data.dataset import FileSource, Source

__all__ = ["architecture", "build_source"]


def build_source(settings: Settings) -> Source:
    """A `_target_` that is no `Source` returns graphs itself, as a PyG dataset's class does."""
    target, arguments = target_of("dataset", settings)
    if isinstance(target, type) and issubclass(target, Source):
        return construct("dataset", settings)
    options = arguments.pop("read", {})
    require_call("dataset", target, **arguments)
    return FileSource(
        instantiate({"_target_": target, **arguments}, _partial_=True, _convert_="all"), **options
    )
