"""`method=gae`: the graph autoencoder, plain or variational (Kipf and Welling 2016)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from scipy.optimize import brentq
from scipy.special import expit
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import GAE, VGAE, GCNConv, InnerProductDecoder
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from gntk_bench.errors import InputError, require_choice
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.engine.tiling import require_memory
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.lone import Unsupervised
from gntk_bench.networks.one_graph import features_of
from gntk_bench.networks.recipe import Recipe
from gntk_bench.saved.network_model import NetworkModel
from gntk_bench.saved.prediction import SavedModel

if TYPE_CHECKING:
    from gntk_bench.methods.network_learner import NetworkLearner

_BYTES_PER_PAIR = 24


class _Encoder(nn.Module):
    """Two convolutions. A variational one has a second last layer, for the log deviations."""

    def __init__(self, features: int, width: int, variational: bool) -> None:
        super().__init__()
        self.hidden = GCNConv(features, width, normalize=False)
        latent = max(1, width // 2)
        self.last = nn.ModuleList(
            GCNConv(width, latent, normalize=False) for _ in range(1 + variational)
        )

    def forward(self, graph: Data) -> Any:
        edges = graph.normalised
        hidden = self.hidden(graph.x, *edges).relu()
        found = [layer(hidden, *edges) for layer in self.last]
        return found if len(found) > 1 else found[0]


class _Decoder(InnerProductDecoder):
    """With a learnt offset. Without one, about half of all pairs would be called links."""

    def __init__(self) -> None:
        super().__init__()
        self.offset = nn.Parameter(torch.zeros(()))

    def forward(self, z: torch.Tensor, pairs: torch.Tensor, sigmoid: bool = True) -> torch.Tensor:
        odds = super().forward(z, pairs, sigmoid=False) + self.offset
        return odds.sigmoid() if sigmoid else odds


class AutoencoderNetwork(Unsupervised):
    """It learns to tell the graph's own edges from random pairs.

    Shapes:
        a graph with `pairs` `[2, n]` to `[n, 2]`: zero, and the log odds of a link.
    """

    def __init__(self, features: int, width: int, variational: bool) -> None:
        super().__init__()
        self.coder = (VGAE if variational else GAE)(
            _Encoder(features, width, variational), _Decoder()
        )

    def forward(self, graph: Data) -> torch.Tensor:
        odds = self.coder.decode(self.coder.encode(graph), graph.pairs, sigmoid=False)
        return torch.stack([torch.zeros_like(odds), odds], dim=1)

    def loss(self, graph: Data) -> torch.Tensor:
        z = self.coder.encode(graph)
        loss = self.coder.recon_loss(
            z, graph.edge_index, torch.randint_like(graph.edge_index, len(z))
        )
        return loss + self.coder.kl_loss() / len(z) if isinstance(self.coder, VGAE) else loss


@dataclass(frozen=True)
class GraphAutoencoder(Blueprint):
    variational: bool
    ignores = ("edge labels",)

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return AutoencoderNetwork(graphs.features.shape[1], recipe.width, self.variational)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        assert isinstance(graphs, Examples)
        edges, pairs = graphs.adjacency.tocoo(), torch.as_tensor(graphs.nodes, device=device)
        ends = torch.as_tensor(np.stack([edges.col, edges.row]), device=device).long()
        weights = torch.as_tensor(edges.data, dtype=dtype, device=device)
        graph = {
            "x": features_of(graphs.features, device, dtype),
            "edge_index": ends,
            "normalised": gcn_norm(ends, weights, edges.shape[0]),
        }
        return lambda which: Data(pairs=pairs[which].T, **graph)


class GAEMethod(NetworkMethod):
    """The pairs that it is given to train on only choose its epoch."""

    levels = ("link",)
    unread = ("batch_norm", "node_batch_norm", "node_dropout", "learn_eps", "scaled_start")

    def __init__(
        self, variational: bool, rate_factor: float, recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer, rate_factor)
        require_choice("method.variational", variational, (True, False))
        self._variational = variational

    def blueprint(self, family: int) -> GraphAutoencoder:
        return GraphAutoencoder(self._variational)

    def learner(self, graphs: GraphSet, task: Task, log: RunLog) -> "NetworkLearner":
        learner = super().learner(graphs, task, log)
        recipes = [replace(recipe, scaled_start=False) for recipe in learner.recipes]
        return replace(learner, recipes=recipes, is_unsupervised=True)


class Autoencoder:
    """A saved `gae` model, applied to a graph.

    Args:
        model: one of `compare(...).models`, or what `load_model` returns.
        graph: anything that `load_graphs` takes, with its `reading` options.

    Attributes:
        embeddings: a row for each node, by its id. A variational model gives their means.

    Example:
        >>> import networkx as nx
        >>> from torch_geometric.utils import from_networkx
        >>> from gntk_bench import Autoencoder, compare
        >>> graph = from_networkx(nx.ring_of_cliques(4, 6))
        >>> settings = {"save_model": True, "recipe.epochs": 10}
        >>> found = compare(graph, ["gae"], level="link", folds=2, settings=settings)
        >>> coder = Autoencoder(found.models["gae"], graph)
        >>> coder.embeddings.shape, len(coder.reconstruct())
        ((24, 32), 64)
    """

    def __init__(self, model: SavedModel, graph: Any, **reading: Any) -> None:
        saved, examples = model.model, model.read(graph, **reading)
        if not isinstance(saved, NetworkModel) or not isinstance(saved.blueprint, GraphAutoencoder):
            raise InputError("this is no autoencoder: save a model of method=gae")
        assert isinstance(examples, Examples)
        network, batcher = saved.on(examples)
        self._coder, self._graph = network.get_submodule("coder"), batcher(np.arange(0))
        self._ids, present = examples.ids, examples.adjacency.astype(bool)
        self._links = (present + present.T).nnz // 2
        self.embeddings = pd.DataFrame(self._encode(), index=pd.Index(self._ids, name="node"))

    def reconstruct(self) -> pd.DataFrame:
        """The likeliest pairs, as many as the graph has links."""
        pairs, odds = self._odds(self.embeddings.to_numpy())
        return self._table(pairs[np.argsort(-odds, kind="stable")[: self._links]])

    def sample(self, seed: int = 0) -> pd.DataFrame:
        """A random graph on the same nodes, with as many links on average.

        A variational model draws the embeddings first.
        """
        pairs, odds = self._odds(self._encode(seed))
        reach = np.abs(odds).max() + 40
        shift = brentq(lambda x: expit(odds + x).sum() - self._links, -reach, reach)
        return self._table(
            pairs[np.random.default_rng(seed).random(len(odds)) < expit(odds + shift)]
        )

    def _encode(self, seed: int | None = None) -> np.ndarray:
        with torch.no_grad(), torch.random.fork_rng([]):
            torch.manual_seed(seed or 0)
            coder: Any = self._coder.train(seed is not None)
            return coder.encode(self._graph).double().numpy()

    def _odds(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        what = f"all the pairs of {len(z):,} nodes"
        require_memory(_BYTES_PER_PAIR * len(z) ** 2, torch.device("cpu"), what, "use predict")
        pairs = np.triu_indices(len(z), k=1)
        return np.column_stack(pairs), (z @ z.T)[pairs]

    def _table(self, pairs: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self._ids[pairs], columns=["source", "target"])
