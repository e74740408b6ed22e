"""Batches in the form that PyG's layers take."""

from dataclasses import dataclass

import numpy as np
import torch
from torch_geometric.data import Data

from gntk_bench.graphs import GraphSet
from gntk_bench.sparse import owners_of


@dataclass(frozen=True)
class PyGBatcher:
    """A batch has `x`, `edge_index`, `edge_weight`, `batch`, `ptr` and `num_graphs`.

    Edges are in the order of their targets. If edge labels are in use, `edge_attr` has a
    column for each.
    """

    graphs: GraphSet
    device: torch.device
    dtype: torch.dtype

    def __call__(self, which: np.ndarray) -> Data:
        graphs = self.graphs[which]
        edges = graphs.adjacency.tocoo()
        values = {"x": graphs.features.toarray(), "edge_weight": edges.data}
        if graphs.edge_types:
            masks = graphs.edge_types.values()
            columns = [mask[edges.row, edges.col] if edges.nnz else np.zeros(0) for mask in masks]
            values["edge_attr"] = np.column_stack(columns)
        indices = {
            "edge_index": np.stack([edges.col, edges.row]),
            "batch": owners_of(graphs.offsets),
            "ptr": graphs.offsets,
        }
        return Data(
            **{name: torch.as_tensor(array, dtype=self.dtype) for name, array in values.items()},
            **{name: torch.as_tensor(array, dtype=torch.long) for name, array in indices.items()},
            num_graphs=len(graphs),
        ).to(self.device, non_blocking=True)
