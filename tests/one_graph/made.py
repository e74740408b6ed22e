"""A graph of three communities, whose features alone say little."""

import networkx as nx
import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data

QUICK = {"recipe.epochs": 12, "recipe.width": 16, "recipe.learning_rate": 0.02}
SIZE = 90


def communities():
    random, classes = np.random.default_rng(0), np.arange(SIZE) % 3
    is_linked = random.random((SIZE, SIZE)) < np.where(classes[:, None] == classes, 0.3, 0.005)
    edges = np.argwhere(np.triu(is_linked, k=1))
    features = np.eye(3)[classes] + random.normal(size=(SIZE, 3))
    roles = random.permutation(SIZE) % 3
    masks = {f"{name}_mask": roles == k for k, name in enumerate(("train", "val", "test"))}
    arrays = {"x": features, "edge_index": np.vstack([edges, edges[:, ::-1]]).T, "y": classes}
    return Data(**{name: torch.as_tensor(array) for name, array in (arrays | masks).items()})


def as_tables(data):
    ids = np.array([f"n{k}" for k in range(data.num_nodes)])
    nodes = pd.DataFrame(data.x.numpy(), columns=list("abc")).assign(label=data.y.numpy())
    nodes.insert(0, "id", ids)
    nodes["split"] = np.select([data.train_mask, data.val_mask], ["train", "valid"], "test")
    return pd.DataFrame(ids[data.edge_index.T.numpy()], columns=["source", "target"]), nodes


def write(folder, edges, nodes=None):
    folder.mkdir(exist_ok=True)
    edges.to_csv(folder / "edges.csv", index=False)
    if nodes is not None:
        nodes.to_csv(folder / "nodes.csv", index=False)
    return folder


def diffusion(times=90):
    """Each node takes on its neighbours' last values, so its own past says little."""
    ring, random = nx.cycle_graph(6), np.random.default_rng(0)
    values = [random.normal(size=6)]
    for _ in range(times - 1):
        values.append(0.47 * nx.to_numpy_array(ring) @ values[-1] + 0.3 * random.normal(size=6))
    names = list("abcdef")
    edges = pd.DataFrame([(names[u], names[v]) for u, v in ring.edges], columns=["from", "to"])
    return edges, pd.DataFrame(50 + 10 * np.array(values), columns=names)
