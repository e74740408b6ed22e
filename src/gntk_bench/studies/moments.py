"""How deep must a network be to learn a graph moment, and how many graphs must it see?

The moment of order p is A^p 1, each node's walks of length p. It is learnt node by node: its sum
over a graph is the squared length of the moment of order p / 2, which fewer blocks can give.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import nn

from gntk_bench.errors import ImpossibleError, InputError, require_integer, require_number
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.search import Search
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.readout import readout_of
from gntk_bench.studies.study import Findings, Study, require_rising

LEARNT = 1e-3  # a moment counts as learnt below this error
_GNN_BATCH, _DENSE_BATCH = 16, 64  # graphs


@dataclass(frozen=True)
class Contender:
    """A network to train.

    Attributes:
        inputs: from some graphs' positions to the network's input. Its output, flattened, has a
            value for each of their nodes.
    """

    build: Callable[[], nn.Module]
    inputs: Callable[[np.ndarray], Any]
    steps: int
    batch_size: int
    weight_decay: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Moments(Study):
    """For each of `orders`, trains `seeds` networks of each kind, and tests on `test_size` graphs.

    The architecture's network is trained with each of `blocks` on the largest of `sizes`. With as
    many blocks as the order it is trained on all the `sizes`, as is a dense network with one
    hidden layer, which reads the adjacency matrix.
    """

    method: Method
    search: Search
    seed: int
    orders: Sequence[int]
    blocks: Sequence[int]
    sizes: Sequence[int]
    test_size: int
    seeds: int
    width: int
    steps: int
    dense_width: int
    dense_steps: int
    dense_weight_decay: float
    learning_rate: float

    def __post_init__(self) -> None:
        if type(self.method) is not GNNMethod or self.search.grid:
            raise ImpossibleError("the moments study needs method=gnn, with search=fixed")
        for name in ("orders", "blocks", "sizes"):
            require_rising(f"study.{name}", getattr(self, name))
        for name in ("test_size", "seeds", "width", "steps", "dense_width", "dense_steps"):
            require_integer(f"study.{name}", getattr(self, name))
        require_number("study.learning_rate", self.learning_rate, above=0)
        require_number("study.dense_weight_decay", self.dense_weight_decay, at_least=0)
        replace(self.search.base, blocks=max(*self.blocks, *self.orders))  # `unit` allows one

    def run(self, graphs: GraphSet, log: RunLog) -> Findings:
        needed = self.sizes[-1] + self.test_size
        if needed > len(graphs):
            raise InputError(f"study.sizes and .test_size need {needed} graphs, of {len(graphs)}")
        if len(set(graphs.sizes)) > 1:
            raise InputError("a dense network needs graphs of one size, as dataset=erdos_renyi has")
        log.note(*graphs.unread("the moments study", ("node features", "edge labels")))
        graphs = graphs[np.random.default_rng(self.seed).permutation(len(graphs))[:needed]]
        graphs = GraphSet(
            csr_array(np.ones((graphs.offsets[-1], 1))), graphs.adjacency, graphs.offsets
        )
        depths = sorted({*self.blocks, *self.orders})
        dense, of_depth = self._dense(graphs), {d: self._gnn(graphs, d) for d in depths}
        rows = []
        for order in self.orders:
            values = moment(graphs, order).reshape(len(graphs), -1)
            if not values[-self.test_size :].std():
                raise InputError(f"every test node has the same moment of order {order}")
            plan: list[tuple[str, int | None, Contender, int]]
            plan = [
                ("gnn", blocks, of_depth[blocks], size)
                for blocks in sorted({*self.blocks, order})
                for size in (self.sizes if blocks == order else self.sizes[-1:])
            ]
            plan += [("dense", None, dense, size) for size in self.sizes]
            for network, blocks, contender, size in plan:
                with log.stage("fit"):
                    train, test = self._errors(contender, values, size)
                rows.append(
                    {"order": order, "network": network, "blocks": blocks, "graphs": size}
                    | {"train_error": float(np.median(train)), "error": float(np.median(test))}
                    | {"least": float(test.min()), "most": float(test.max())}
                )
        notes = [
            "error is 1 - R² on the test graphs' nodes: the median over the seeds, whose range is "
            "from `least` to `most`",
            "`dense` reads the adjacency matrix through one hidden layer, and has no blocks",
        ]
        return Findings(rows, _fewest_that_learn(rows), notes)

    def _gnn(self, graphs: GraphSet, blocks: int) -> Contender:
        arch, nodes = replace(self.search.base, blocks=blocks), graphs.sizes[0]
        recipe = Recipe(width=self.width, batch_norm=False, dropout=0)
        readout = readout_of(graphs, arch, "node")
        batcher = Batcher(graphs, arch, torch.device("cpu"), torch.float32, readout)
        return Contender(
            build=lambda: GraphNetwork(arch, recipe, features=1, outputs=1),
            inputs=lambda which: batcher((nodes * which[:, None] + np.arange(nodes)).ravel()),
            steps=self.steps,
            batch_size=_GNN_BATCH,
        )

    def _dense(self, graphs: GraphSet) -> Contender:
        nodes, edges = int(graphs.sizes[0]), graphs.adjacency.tocoo()
        matrices = np.zeros((graphs.offsets[-1], nodes), dtype=np.float32)
        matrices[edges.row, edges.col % nodes] = edges.data
        flat = torch.from_numpy(matrices - matrices.mean()).view(len(graphs), -1)
        width = self.dense_width
        return Contender(
            build=lambda: nn.Sequential(
                nn.Linear(nodes**2, width), nn.ReLU(), nn.Linear(width, nodes)
            ),
            inputs=lambda which: flat[which],
            steps=self.dense_steps,
            batch_size=_DENSE_BATCH,
            weight_decay=self.dense_weight_decay,
        )

    def _errors(self, contender: Contender, values: np.ndarray, size: int) -> np.ndarray:
        """`[2, seeds]`: on some of the first `size` graphs, which it learns, and on the last."""
        train, test = np.arange(size), np.arange(len(values))[-self.test_size :]
        goals = (values - values[train].mean()) / (values[train].std() or 1.0)

        def batch(which: np.ndarray) -> tuple[Any, torch.Tensor]:
            return contender.inputs(which), torch.as_tensor(goals[which].ravel()).float()

        batches = list(map(batch, np.array_split(train, -(-size // contender.batch_size))))
        scored, losses = [batch(train[: self.test_size]), batch(test)], []
        for seed in range(self.seed, self.seed + self.seeds):
            with torch.random.fork_rng([]):
                torch.manual_seed(seed)
                network = contender.build()
            _train(network, batches, contender, self.learning_rate)
            losses.append([_loss(network, *one).item() for one in scored])
        if not np.isfinite(losses).all():
            raise InputError("a network diverged: lower study.learning_rate")
        return np.transpose(losses) / goals[test].var()


def moment(graphs: GraphSet, order: int) -> np.ndarray:
    """`[nodes]`: A^order 1."""
    walks = np.ones(graphs.offsets[-1])
    for _ in range(order):
        walks = graphs.adjacency @ walks
    return walks


def _train(
    network: nn.Module, batches: list[tuple[Any, torch.Tensor]], contender: Contender, rate: float
) -> None:
    """The rate falls to zero, since Adam's own noise would hide an error of 1e-4."""
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, (0.9, 0.99), weight_decay=contender.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, contender.steps)
    for batch in islice(cycle(batches), contender.steps):
        optimiser.zero_grad()
        _loss(network, *batch).backward()
        optimiser.step()
        schedule.step()


def _loss(network: nn.Module, inputs: Any, goals: torch.Tensor) -> torch.Tensor:
    return nn.functional.mse_loss(network(inputs).flatten(), goals)


def _fewest_that_learn(rows: list[dict[str, Any]]) -> dict[str, float]:
    """For each order, the fewest blocks, and each network's fewest graphs, if any were enough."""
    found: dict[str, float] = {}
    for row in (row for row in rows if row["error"] < LEARNT):
        for key in ("blocks", "graphs") if row["blocks"] else ("graphs",):
            name = f"order_{row['order']}.{row['network']}_{key}"
            found[name] = min(row[key], found.get(name, row[key]))
    return found
