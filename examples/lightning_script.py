"""Your own Lightning script, with the matching kernel logged beside the network.

python lightning_script.py MUTAG.txt
"""

import sys

import pytorch_lightning as pl
import torch
from pytorch_lightning.loggers import CSVLogger
from sklearn.model_selection import train_test_split

from gntk_bench import Architecture, GNNModule, GraphSplit, KernelBaseline, load_graphs


def main(path: str) -> None:
    pl.seed_everything(0)
    graphs = load_graphs(path)
    train, test = train_test_split(range(len(graphs)), test_size=0.2, random_state=0)
    split = GraphSplit(graphs, Architecture(mlp_layers=2, jumping_knowledge=True), train, test)

    module, baseline = GNNModule(split), KernelBaseline(split)
    if torch.backends.mps.is_available():  # which Lightning's `auto` would take
        print("Apple's MPS has no sparse products, so this runs on the CPU.")
    trainer = pl.Trainer(
        accelerator="cuda" if torch.cuda.is_available() else "cpu",
        devices=1,
        max_epochs=20,
        logger=CSVLogger("logs"),
        callbacks=[baseline],
    )
    trainer.fit(module, split)
    trainer.test(module, split)
    print(baseline.metrics)


if __name__ == "__main__":
    main(sys.argv[1])
