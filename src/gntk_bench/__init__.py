"""A graph neural network against its infinite-width kernel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gntk_bench.architecture import Architecture
    from gntk_bench.comparison.compare import Comparison, compare
    from gntk_bench.data.load import load_graphs
    from gntk_bench.estimators import GNTKClassifier, GNTKRegressor, GNTKTransformer
    from gntk_bench.kernels.gntk import gntk
    from gntk_bench.methods.baselines.gae import Autoencoder
    from gntk_bench.networks.recipe import Recipe
    from gntk_bench.results import Result
    from gntk_bench.scripting.baseline import KernelBaseline
    from gntk_bench.scripting.module import GNNModule
    from gntk_bench.scripting.split import GraphSplit

__all__ = [
    "Architecture",
    "Autoencoder",
    "Comparison",
    "GNNModule",
    "GNTKClassifier",
    "GNTKRegressor",
    "GNTKTransformer",
    "GraphSplit",
    "KernelBaseline",
    "Recipe",
    "Result",
    "compare",
    "gntk",
    "load_graphs",
]

# Imported on first use, so that `gntk-bench --help` does not wait for torch.
_HOMES = {
    "Architecture": "architecture",
    "Autoencoder": "methods.baselines.gae",
    "gntk": "kernels.gntk",
    "load_graphs": "data.load",
    **dict.fromkeys(("GNTKClassifier", "GNTKRegressor", "GNTKTransformer"), "estimators"),
    "GNNModule": "scripting.module",
    "GraphSplit": "scripting.split",
    "KernelBaseline": "scripting.baseline",
    **dict.fromkeys(("Comparison", "compare"), "comparison.compare"),
    "Result": "results",
    "Recipe": "networks.recipe",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
