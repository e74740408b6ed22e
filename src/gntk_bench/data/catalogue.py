"""The seven data sets of Du et al., with their published folds."""

import json
import zipfile
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from gntk_bench.data.dataset import Dataset
from gntk_bench.data.download import locate
from gntk_bench.data.text import read_text
from gntk_bench.errors import require_choice

NAMES = ("MUTAG", "PTC", "NCI1", "PROTEINS", "IMDBBINARY", "IMDBMULTI", "COLLAB")

_GITHUB = "https://raw.githubusercontent.com"
_FOLDERS = f"{_GITHUB}/muhanzhang/pytorch_DGCNN/50f504131ca66382f3f078ae98e59aa3ae35b795/data"
_COLLAB = f"{_GITHUB}/yeweiysh/IHGNN/b17214636dd0a0f83b05849cc6dc9ec2ebd4efbf/data"


@dataclass(frozen=True)
class PaperSource:
    name: str
    features: str | list[str] = "auto"

    def __post_init__(self) -> None:
        require_choice("dataset.name", self.name, NAMES)

    def load(self) -> Dataset:
        with self._file(f"{self.name}.txt").open(encoding="utf-8") as lines:
            graphs = read_text(lines, self.name, self.features)
        folds = [self._file(f"10fold_idx/test_idx-{k}.txt").read_text() for k in range(1, 11)]
        return Dataset(graphs, [np.array(fold.split(), dtype=np.int64) for fold in folds])

    def _file(self, member: str) -> Path | zipfile.Path:
        if self.name == "COLLAB":
            return zipfile.Path(_fetch(_COLLAB, "COLLAB.zip"), f"COLLAB/{member}")
        return _fetch(_FOLDERS, f"{self.name}/{member}")


def _fetch(site: str, name: str) -> Path:
    checksums = json.loads(files(__package__).joinpath("checksums.json").read_text())
    return locate(f"paper/{name}", f"{site}/{name}", checksums[name])
