"""What the driver asks of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.kernels.backends import torch_variances
from gntk_bench.kernels.engine.panels import Panels
from gntk_bench.kernels.engine.pieces import Pieces


class Tile(NamedTuple):
    """Consecutive row panels against consecutive column panels.

    Of a tile on the diagonal, only the pairs of pieces in its upper triangle are used.
    """

    rows: range
    cols: range
    on_diagonal: bool


@dataclass(frozen=True)
class Backend(ABC):
    """The inner loop that `Panels` describes, and the shapes in which it runs fastest.

    Attributes:
        dtype: the precision of the inner loop.
        budget: the bytes that all the tiles in progress may take.
    """

    name: ClassVar[str]
    most_pieces: ClassVar[int] = 128  # in one panel
    by_class: ClassVar[bool] = True  # whether it can pool more than that, as nodes want
    device: torch.device
    dtype: torch.dtype
    budget: int

    def __post_init__(self) -> None:  # noqa: B027
        """Refuse a device that this back end cannot use."""

    @abstractmethod
    def prepare(
        self, rows: Panels, cols: Panels, tiles: list[Tile]
    ) -> Callable[[Tile], torch.Tensor]:
        """Return the function from a tile to its `pooled`: `[blocks, row pieces, col pieces]`."""

    @abstractmethod
    def capacity(self, classes: int) -> int:
        """The capacity of a panel whose largest piece has this many classes."""

    @abstractmethod
    def slots(self, filled: np.ndarray, capacities: np.ndarray) -> np.ndarray:
        """Each panel's slots in a block, padding included, from how many it fills."""

    @abstractmethod
    def tile_edge(self, slots: int) -> int:
        """The best side for a tile, memory allowing, where the matrix has `slots` a side."""

    @abstractmethod
    def bytes_per_pair(self, rules: int) -> int:
        """The working memory of a tile, for each pair of slots."""

    def later_variances(self, pieces: Pieces, arch: Architecture, pairs: int) -> np.ndarray:
        """`variances` for the blocks after the first, in float64."""
        return torch_variances.later_variances(pieces, arch, self.device, pairs)

    def can_share_tile(self, capacity: int, other: int) -> bool:
        return True

    @property
    def workers(self) -> int:
        """How many tiles to compute at once, each in a thread."""
        return 1
