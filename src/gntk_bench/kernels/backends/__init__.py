"""The inner loops, one a file, and the choice among them."""

from importlib import import_module
from importlib.util import find_spec

import torch

from gntk_bench.devices import free_memory, resolve_device
from gntk_bench.errors import InputError, require_choice, require_number
from gntk_bench.kernels.backends.base import Backend

# Each back end is named after the library that it needs, and is imported only when chosen.
_CLASSES = {"numba": "NumbaBackend", "torch": "TorchBackend", "triton": "TritonBackend"}


def select_backend(
    name: str = "auto",
    device: str | torch.device = "cpu",
    dtype: str | torch.dtype = "float64",
    memory_gb: float | None = None,
) -> Backend:
    """A back end that was named and cannot run is an error: a stand-in would falsify a timing."""
    require_choice("backend", name, ("auto", *_CLASSES))
    precision = str(dtype).removeprefix("torch.")
    require_choice("backend.dtype", precision, ("float64", "float32"))
    place = resolve_device("cpu" if (name, device) == ("numba", "auto") else device)
    if name == "auto":
        name = "numba" if place.type == "cpu" else "torch"
    if find_spec(name) is None:
        raise InputError(f"the {name} back end needs {name}: pip install it, or use backend=torch")
    if memory_gb is None:
        memory_gb = 1.0 if place.type == "cpu" else min(8.0, free_memory(place) / 2e9)
    require_number("backend.memory_gb", memory_gb, above=0)
    backend = getattr(import_module(f"{__name__}.{name}_backend"), _CLASSES[name])
    return backend(place, getattr(torch, precision), int(memory_gb * 1e9))
