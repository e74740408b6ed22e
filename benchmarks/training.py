"""A step of 30 stacked GINs through Lightning, against a plain PyG loop for one of them."""

import argparse
import statistics

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GINConv, global_add_pool

from benchmarks.workloads import load, timed
from gntk_bench import Architecture, compare
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe

GIN = Architecture(blocks=4, mlp_layers=2, aggregate="sum", jumping_knowledge=True)
RECIPE = Recipe(epochs=1, steps_per_epoch=200)
NETWORKS = 30


class PlainGIN(nn.Module):
    """GIN from PyG's layers, with the weights of `ours`."""

    def __init__(self, ours: GraphNetwork) -> None:
        super().__init__()
        features, width = ours.heads[0].in_features, RECIPE.width

        def layer(fan_in: int) -> list[nn.Module]:
            return [nn.Linear(fan_in, width, bias=False), nn.BatchNorm1d(width), nn.ReLU()]

        widths = [features, *[width] * GIN.blocks]
        mlps = [nn.Sequential(*layer(fan_in), *layer(width)) for fan_in in widths[:-1]]
        self.convolutions = nn.ModuleList(map(GINConv, mlps))
        self.heads = nn.ModuleList(nn.Linear(fan_in, 2) for fan_in in widths)
        self.dropout = nn.Dropout(RECIPE.dropout)
        self.to(next(ours.parameters()))
        for mine, theirs in zip(self.parameters(), ours.parameters(), strict=True):
            mine.data.copy_(theirs)

    def forward(self, batch: Batch) -> torch.Tensor:
        states = [batch.x]
        for convolution in self.convolutions:
            states.append(convolution(states[-1], batch.edge_index))
        pooled = (global_add_pool(state, batch.batch, batch.num_graphs) for state in states)
        terms = torch.stack([head(h) for head, h in zip(self.heads, pooled, strict=True)])
        return self.dropout(terms).sum(dim=0)


def to_pyg(graphs: GraphSet, dtype: torch.dtype) -> list[Data]:
    return [
        Data(
            x=torch.as_tensor(graph.features.toarray(), dtype=dtype),
            edge_index=torch.as_tensor(np.stack(graph.adjacency.nonzero()), dtype=torch.long),
            y=torch.as_tensor(graph.labels),
        )
        for graph in graphs
    ]


def gradient_gap(graphs: GraphSet, device: torch.device) -> float:
    """The relative distance between the two networks' gradients on one batch, in float64."""
    ours = GraphNetwork(GIN, RECIPE, graphs.features.shape[1], 2).to(device, torch.float64)
    plain_batch = Batch.from_data_list(to_pyg(graphs, torch.float64)).to(device)
    our_batch = Batcher(graphs, GIN, device, torch.float64)(np.arange(len(graphs)))
    gradients = []
    for network, batch in ((ours, our_batch), (PlainGIN(ours), plain_batch)):
        torch.manual_seed(0)  # the same dropout
        nn.functional.cross_entropy(network(batch), plain_batch.y).backward()
        gradients.append(torch.cat([p.grad.flatten() for p in network.parameters()]))
    return ((gradients[0] - gradients[1]).norm() / gradients[1].norm()).item()


def train_plainly(data: list[Data], device: torch.device) -> None:
    network = PlainGIN(GraphNetwork(GIN, RECIPE, data[0].num_features, 2)).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=RECIPE.learning_rate)
    draws = RECIPE.epochs * RECIPE.steps_per_epoch * RECIPE.batch_size
    sampler = torch.utils.data.RandomSampler(data, num_samples=draws)
    for batch in DataLoader(data, RECIPE.batch_size, sampler=sampler):
        batch = batch.to(device)
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(batch), batch.y).backward()
        optimizer.step()


def measure(device: torch.device, repeats: int = 3) -> dict[str, float]:
    """One network's step, with building it included: medians over alternating runs."""
    graphs = load("IMDBBINARY").graphs
    data, steps = to_pyg(graphs, torch.float32), RECIPE.epochs * RECIPE.steps_per_epoch

    def ours() -> float:
        settings = {"recipe": RECIPE, "trainer.accelerator": device.type, "protocol": "paper"}
        result = compare(graphs, ["gnn"], arch=GIN, folds=NETWORKS, settings=settings).results[
            "gnn"
        ]
        return result.seconds["select"] / len(result.folds)

    rounds = [(ours(), timed(lambda: train_plainly(data, device))[0]) for _ in range(repeats + 1)]
    rounds = rounds[1:]
    found = {
        name: 1000 * statistics.median(seconds) / steps
        for name, seconds in zip(("stacked_ms", "plain_ms"), zip(*rounds, strict=True), strict=True)
    }
    return found | {
        "speed-up": statistics.median(plain / ours for ours, plain in rounds),
        "gradient_gap": gradient_gap(graphs[::32], device),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    for threads in parser.parse_args().threads:
        torch.set_num_threads(threads)
        figures = measure(torch.device("cpu"))
        print(f"threads {threads}:", ", ".join(f"{k} {v:.3g}" for k, v in figures.items()))
