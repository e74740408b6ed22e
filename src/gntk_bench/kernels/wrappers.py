"""Kernels made from other kernels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gntk_bench.errors import InputError, require_choice
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram, Grams
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.vectors import distances, median_distance
from gntk_bench.notes import Note
from gntk_bench.sparse import inverse

SCALINGS = ("mean_diagonal", "cosine", "smallest_entry")


@dataclass(frozen=True)
class Wrapper(Kernel):
    """Reads what its `kernel` reads."""

    kernel: Kernel

    @property
    def ignores(self) -> tuple[str, ...]:
        return self.kernel.ignores

    @property
    def depends_on_the_set(self) -> bool:
        return self.kernel.depends_on_the_set

    def caveats(self, graphs: GraphSet) -> list[Note]:
        return self.kernel.caveats(graphs)


@dataclass(frozen=True)
class Scaled(Wrapper):
    """s(G) k(G, G') s(G').

    Attributes:
        scaling: under `cosine`, s(G) is k(G, G)^-1/2. Otherwise it is one number, which divides
            the kernel by its `mean_diagonal` or its `smallest_entry`; None leaves it as it is.
        scale: that number, once fitted.
    """

    scaling: str | None
    scale: float | None = None

    def __post_init__(self) -> None:
        require_choice("scaling", self.scaling, (*SCALINGS, None))

    def fit(self, graphs: GraphSet) -> Self:
        fitted = replace(self, kernel=self.kernel.fit(graphs))
        return fitted if self.scaling == "cosine" else fitted.fit_scale(fitted.kernel.gram(graphs))

    def fit_scale(self, gram: Gram, train: np.ndarray | slice = slice(None)) -> Self:
        """From the inner kernel's matrix. The mean diagonal is that of the graphs at `train`."""
        if self.scaling == "cosine":
            return self
        divisor = 1.0
        if self.scaling == "mean_diagonal":
            divisor = gram.diagonal[gram.positions[train]].mean()
        elif self.scaling == "smallest_entry":
            divisor = gram.values.min()
        return replace(self, scale=float(_inverse_root(np.array(divisor))))

    def scales(self, diagonal: np.ndarray) -> np.ndarray:
        """s, for the graphs at which the inner kernel has this diagonal."""
        if self.scaling == "cosine":
            return _inverse_root(diagonal)
        return np.full(len(diagonal), _fitted(self.scale))

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return self.scaled_rows(graphs, others) * self._scales_of(others)

    def scaled_rows(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        """s(G) k(G, G'), for a model that has folded s(G') into its coefficients."""
        return self._scales_of(graphs)[:, None] * self.kernel.between(graphs, others)

    def by_node(self, graphs: GraphSet, others: GraphSet) -> np.ndarray | None:
        rows = self.scaled_rows_by_node(graphs, others)
        return None if rows is None else rows * self._scales_of(others)

    def scaled_rows_by_node(self, graphs: GraphSet, others: GraphSet) -> np.ndarray | None:
        rows = self.kernel.by_node(graphs, others)
        if rows is None:
            return None
        return np.repeat(self._scales_of(graphs), graphs.sizes)[:, None] * rows

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        diagonal = self.kernel.diagonal(graphs)
        return diagonal * self.scales(diagonal) ** 2

    def gram(self, graphs: GraphSet) -> Gram:
        gram = self.kernel.gram(graphs)
        fitted = self.fit_scale(gram) if self.scale is None else self
        return fitted.scale_gram(gram)

    def scale_gram(self, gram: Gram) -> Gram:
        """From the inner kernel's matrix."""
        scales = self.scales(gram.diagonal)
        return Gram(gram.values * scales[:, None] * scales, gram.positions)

    def _scales_of(self, graphs: GraphSet) -> np.ndarray:
        is_read = self.scaling == "cosine"
        return self.scales(self.kernel.diagonal(graphs) if is_read else np.ones(len(graphs)))


@dataclass(frozen=True)
class Radial(Wrapper):
    """exp(-`rate` (d / `width`) ^ `power`), for the distance d that `kernel` induces.

    The defaults give a Laplacian kernel, and `gaussian` the RBF one.

    Attributes:
        width: in multiples of `median`.
        median: of the distances that are not zero, once fitted.
    """

    width: float = 1.0
    power: float = 1.0
    rate: float = 1.0
    median: float | None = None

    @classmethod
    def gaussian(cls, kernel: Kernel, width: float) -> Self:
        return cls(kernel, width, power=2, rate=0.5)

    def fit(self, graphs: GraphSet) -> Self:
        if self.median is not None:
            return self
        kernel = self.kernel.fit(graphs)
        return replace(self, kernel=kernel).fit_median(kernel.gram(graphs))

    def fit_median(self, gram: Gram) -> Self:
        """From the inner kernel's matrix."""
        return replace(self, median=median_distance(_apart(gram)))

    def of_gram(self, gram: Gram) -> Gram:
        """From the inner kernel's matrix."""
        return Gram(self._of(_apart(gram), _fitted(self.median)), gram.positions)

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return self._of(self.kernel.distances(graphs, others), _fitted(self.median))

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return np.ones(len(graphs))

    def gram(self, graphs: GraphSet) -> Gram:
        return self.grams([self], graphs)[0]

    @classmethod
    def grams(cls, kernels: Sequence[Self], graphs: GraphSet) -> Grams:
        """They wrap one kernel, whose distances are computed once."""
        gram = kernels[0].kernel.gram(graphs)
        apart = _apart(gram)
        median = kernels[0].median or median_distance(apart)
        return Grams.with_rows(np.stack([k._of(apart, median) for k in kernels]), gram.positions)

    def _of(self, apart: np.ndarray, median: float) -> np.ndarray:
        return np.exp(-self.rate * (apart / median / self.width) ** self.power)


@dataclass(frozen=True)
class Sum(Kernel):
    """Each of `kernels` times its weight, which must not be negative."""

    kernels: tuple[Kernel, ...]
    weights: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.kernels) != len(self.weights) or min(self.weights, default=-1) < 0:
            raise InputError("a sum needs kernels, each with a weight that is not negative")

    def fit(self, graphs: GraphSet) -> Self:
        return replace(self, kernels=tuple(kernel.fit(graphs) for kernel in self.kernels))

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        return self._add([kernel.between(graphs, others) for kernel in self.kernels])

    def diagonal(self, graphs: GraphSet) -> np.ndarray:
        return self._add([kernel.diagonal(graphs) for kernel in self.kernels])

    def gram(self, graphs: GraphSet) -> Gram:
        values = self._add([kernel.gram(graphs).full() for kernel in self.kernels])
        return Gram(values, np.arange(len(graphs)))

    @property
    def ignores(self) -> tuple[str, ...]:
        first, *others = (kernel.ignores for kernel in self.kernels)
        return tuple(part for part in first if all(part in ignored for ignored in others))

    @property
    def depends_on_the_set(self) -> bool:
        return any(kernel.depends_on_the_set for kernel in self.kernels)

    def caveats(self, graphs: GraphSet) -> list[Note]:
        return [note for kernel in self.kernels for note in kernel.caveats(graphs)]

    def _add(self, terms: list[np.ndarray]) -> np.ndarray:
        return np.tensordot(self.weights, terms, axes=1)


def _apart(gram: Gram) -> np.ndarray:
    return distances(gram.values, gram.diagonal, gram.diagonal)


def _inverse_root(values: np.ndarray) -> np.ndarray:
    return inverse(np.asarray(np.sqrt(values.clip(min=0))))


def _fitted(value: float | None) -> float:
    if value is None:
        raise InputError("this kernel takes a scale from the data: call its fit first")
    return value
