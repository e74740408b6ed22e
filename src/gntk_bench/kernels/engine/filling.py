"""Computing the tiles of a pass: all of them, the missing ones, or one shard's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch

from gntk_bench.fingerprints import fingerprint
from gntk_bench.kernels.backends.base import Backend, Tile
from gntk_bench.kernels.engine import tiling
from gntk_bench.kernels.engine.panels import Panels
from gntk_bench.kernels.engine.tile_log import TileLog
from gntk_bench.progress import Meter
from gntk_bench.threads import map_in_threads


@dataclass(frozen=True)
class TiledMatrix:
    """A pass's two sides, cut into `tiles`. Each of `sums` is a range of depths to add up."""

    rows: Panels
    cols: Panels
    tiles: list[Tile]
    sums: Sequence[range]
    backend: Backend

    def fill(self, log: TileLog | None, progress: bool) -> torch.Tensor:
        """`[sums, row pieces, column pieces]`."""
        shape = len(self.sums), len(self.rows.order), len(self.cols.order)
        values = torch.empty(shape, dtype=torch.float64, device=self.backend.device)

        def place(number: int, read: torch.Tensor) -> None:
            down, across = self._spans(self.tiles[number])
            values[:, down, across] = read
            if self.rows is self.cols and not self.tiles[number].on_diagonal:
                values[:, across, down] = read.mT

        missing = set(range(len(self.tiles)))
        for number, stored in log.restore(self._layout()) if log else ():
            place(number, torch.as_tensor(stored, device=values.device))
            missing.remove(number)
        for number, read in self._compute(sorted(missing), place, progress):
            if log:
                log.add(number, read)
        return values

    def fill_shard(self, log: TileLog, shard: tiling.Shard) -> bool:
        """Add the shard's tiles to `log`. Returns whether it then holds every shard's."""

        def stored() -> set[int]:
            return {number for number, _ in log.restore(self._layout())}

        costs = [tiling.cost(tile, self.rows, self.cols) for tile in self.tiles]
        for number, read in self._compute(sorted(shard.choose(costs) - stored()), lambda *_: None):
            log.add(number, read)
        log.write()
        return len(stored()) == len(self.tiles)

    def _compute(
        self, numbers: list[int], place: Callable[[int, torch.Tensor], None], progress: bool = False
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """`place` runs in the workers' threads. Nothing here waits for the device."""
        if not numbers:
            return
        rows, cols = self.rows, self.cols
        pool = self.backend.prepare(rows, cols, self.tiles)
        row_scale, col_scale, row_features, col_features = (
            torch.as_tensor(table, device=self.backend.device)
            for table in (rows.scale, cols.scale, rows.pooled_features, cols.pooled_features)
        )

        def compute(number: int) -> tuple[int, torch.Tensor]:
            tile = self.tiles[number]
            down, across = self._spans(tile)
            inputs = row_features[down] @ col_features[across].T
            blocks = (pool(tile) * row_scale[:, down, None]).mul_(col_scale[:, None, across])
            depths = torch.cat([inputs[None], blocks])
            read = torch.stack([depths[r.start : r.stop].sum(dim=0) for r in self.sums])
            if tile.on_diagonal:
                read = read.triu() + read.triu(1).mT
            place(number, read)
            return number, read

        costs = {number: tiling.cost(self.tiles[number], rows, cols) for number in numbers}
        with Meter("computing the kernel", sum(costs.values()), bar=progress) as meter:
            for number, read in map_in_threads(compute, numbers, self.backend.workers):
                meter.update(costs[number])
                yield number, read

    def _spans(self, tile: Tile) -> tuple[slice, slice]:
        down, across = self.rows.pieces(tile.rows), self.cols.pieces(tile.cols)
        return slice(down.start, down.stop), slice(across.start, across.stop)

    def _layout(self) -> str:
        spans = [(span.start, span.stop) for tile in self.tiles for span in self._spans(tile)]
        return fingerprint(self.rows.order, self.cols.order, spans)
