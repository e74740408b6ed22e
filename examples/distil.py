"""Distil a data set into a few graphs, from which kernel ridge learns nearly as much.

python distil.py MUTAG.txt
"""

import sys

import numpy as np
import torch
from sklearn.model_selection import train_test_split
from torch import Tensor, nn
from torch_geometric.data import Data

from gntk_bench import Architecture, gntk, load_graphs
from gntk_bench.graphs import GraphSet

ARCH = Architecture(blocks=2, jumping_knowledge=True, bias_std=1.0)
PENALTY = 1e-3  # of the kernel's mean diagonal
PER_CLASS, NODES = 2, 10  # distilled graphs, and the nodes of each


class Distilled(nn.Module):
    """Complete graphs with fixed classes, whose features and edge weights are learnt."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.targets = torch.eye(classes, dtype=torch.float64).repeat(PER_CLASS, 1)
        self.pairs = torch.triu_indices(NODES, NODES, offset=1)
        self.x = nn.Parameter(torch.rand(len(self.targets), NODES, features))
        self.edge_logits = nn.Parameter(torch.randn(len(self.targets), self.pairs.shape[1]) - 1)

    def graphs(self) -> list[Data]:
        both_ways = torch.cat([self.pairs, self.pairs.flip(0)], dim=1)
        return [
            Data(x=x, edge_index=both_ways, edge_weight=logits.sigmoid().repeat(2))
            for x, logits in zip(self.x, self.edge_logits, strict=True)
        ]


def ridge(train: list[Data], targets: Tensor, test: list[Data]) -> Tensor:
    gram = gntk(train, arch=ARCH, edge_weights=True)
    penalty = PENALTY * gram.diagonal().mean() * torch.eye(len(gram))
    cross = gntk(test, train, arch=ARCH, edge_weights=True)
    mean = targets.mean(dim=0)
    return mean + cross @ torch.linalg.solve(gram + penalty, targets - mean)


def fit(distilled: Distilled, graphs: list[Data], targets: Tensor, steps: int) -> list[float]:
    """Make ridge on the distilled graphs predict the real ones. Returns each step's loss."""
    optimiser, losses = torch.optim.Adam(distilled.parameters(), lr=0.05), []
    for _ in range(steps):
        optimiser.zero_grad()
        loss = (ridge(distilled.graphs(), distilled.targets, graphs) - targets).square().mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def as_pyg(graphs: GraphSet) -> tuple[list[Data], Tensor]:
    """Learnt features have no names, so the real graphs go without theirs. Also one-hot classes."""
    members = [
        Data(
            x=torch.as_tensor(one.features.toarray()),
            edge_index=torch.as_tensor(np.stack(one.adjacency.T.nonzero())).long(),
        )
        for one in graphs
    ]
    return members, torch.as_tensor(graphs.labels[:, None] == np.unique(graphs.labels)).double()


def main(path: str) -> None:
    torch.manual_seed(0)
    graphs, targets = as_pyg(load_graphs(path))
    train, test, train_targets, test_targets = train_test_split(
        graphs, targets, test_size=0.3, random_state=0, stratify=targets.argmax(dim=1)
    )

    @torch.no_grad()
    def accuracy(some: list[Data], their_targets: Tensor) -> float:
        found = ridge(some, their_targets, test).argmax(dim=1)
        return (found == test_targets.argmax(dim=1)).double().mean().item()

    distilled = Distilled(graphs[0].x.shape[1], targets.shape[1])
    count, chance = len(distilled.targets), []
    for _ in range(20):
        picks = [k for of_class in train_targets.T for k in of_class.multinomial(PER_CLASS)]
        chance.append(accuracy([train[k] for k in picks], train_targets[torch.stack(picks)]))
    fit(distilled, train, train_targets, steps=150)

    print(f"Accuracy on {len(test)} test graphs, of ridge on")
    print(f"  all {len(train)} training graphs: {accuracy(train, train_targets):.1%}")
    print(f"  {count} of them, at random: {np.mean(chance):.1%}")
    print(f"  {count} distilled graphs: {accuracy(distilled.graphs(), distilled.targets):.1%}")


if __name__ == "__main__":
    main(sys.argv[1])
