"""An entry of `method.members`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError, require_choice, require_integer
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.morgan import Tanimoto
from gntk_bench.kernels.wl import OptimalAssignment, Subtree

_ARCH_KEYS = [field.name for field in fields(Architecture)]
_OWN_KEYS = {
    "gntk": _ARCH_KEYS,
    "nngp": _ARCH_KEYS,
    "wl": ["height"],
    "wl_oa": ["height"],
    "morgan": ["radius", "bits"],
}
_SHARED_KEYS = ["kernel", "scaling", "laplacian", "features"]


@dataclass(frozen=True, kw_only=True)
class Member:
    """One kernel of a blend.

    Attributes:
        laplacian: use exp(-distance / its median), for the distance of the scaled kernel.
        on_atoms: it reads a molecule's richer features, however the others are read.
    """

    name: str
    kernel: Kernel
    scaling: str
    laplacian: bool
    on_atoms: bool

    @classmethod
    def parse(cls, entry: Any, backend: Backend) -> Self:
        if not isinstance(entry, Mapping):
            raise InputError(
                f"each of method.members must be like {{kernel: wl_oa}}; got {entry!r}"
            )
        kind = str(entry.get("kernel"))
        require_choice("a member's kernel", kind, _OWN_KEYS)
        for key in entry:
            require_choice(f"a key of a {kind} member", key, _SHARED_KEYS + _OWN_KEYS[kind])
        scaling, laplacian = entry.get("scaling", "mean_diagonal"), entry.get("laplacian", False)
        require_choice("a member's scaling", scaling, ("mean_diagonal", "cosine"))
        require_choice("a member's laplacian", laplacian, (True, False))
        require_choice("a member's features", entry.get("features", "given"), ("given", "atoms"))
        own = {key: value for key, value in entry.items() if key not in _SHARED_KEYS}
        words = (k if v is True else f"{k}={v}" for k, v in entry.items() if k != "kernel")
        return cls(
            name=" ".join([kind, *words]),
            kernel=_kernel(kind, own, backend),
            scaling=scaling,
            laplacian=laplacian,
            on_atoms=entry.get("features") == "atoms",
        )

    @property
    def needs_molecules(self) -> bool:
        return self.on_atoms or isinstance(self.kernel, Tanimoto)


def _kernel(kind: str, own: dict[str, Any], backend: Backend) -> Kernel:
    if kind in ("gntk", "nngp"):
        arch = replace(Architecture(jumping_knowledge=True), **own)
        return GNTK(arch, kind == "gntk", backend)
    for key, value in own.items():
        require_integer(f"a member's {key}", value, minimum=int(key == "bits"))
    if kind == "morgan":
        return Tanimoto(**own)
    return (Subtree if kind == "wl" else OptimalAssignment)(own.get("height", 3))
