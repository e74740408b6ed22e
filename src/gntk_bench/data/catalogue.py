"""Published data: the seven sets of Du et al. with their folds, the TU collection, and more."""

import json
import re
import zipfile
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import assemble
from gntk_bench.data.dataset import Dataset, FileSource, Source
from gntk_bench.data.download import locate
from gntk_bench.data.files import one_file
from gntk_bench.data.text import read_text
from gntk_bench.errors import InputError, require_choice
from gntk_bench.examples import TEST, TRAIN, UNUSED, VALIDATION

NAMES = ("MUTAG", "PTC", "NCI1", "PROTEINS", "IMDBBINARY", "IMDBMULTI", "COLLAB")

_GITHUB = "https://raw.githubusercontent.com"
_FOLDERS = f"{_GITHUB}/muhanzhang/pytorch_DGCNN/50f504131ca66382f3f078ae98e59aa3ae35b795/data"
_COLLAB = f"{_GITHUB}/yeweiysh/IHGNN/b17214636dd0a0f83b05849cc6dc9ec2ebd4efbf/data"
_ERRICA = (
    f"{_GITHUB}/diningphil/gnn-comparison/c524e97193e31195370efc2c3c344dd1d8f5c460/data_splits"
)
_ERRICA_FILES = {
    "NCI1": ("CHEMICAL", "NCI1"),
    "PROTEINS": ("CHEMICAL", "PROTEINS_full"),
    "IMDBBINARY": ("COLLABORATIVE_DEGREE", "IMDB-BINARY"),
    "IMDBMULTI": ("COLLABORATIVE_DEGREE", "IMDB-MULTI"),
    "COLLAB": ("COLLABORATIVE_DEGREE", "COLLAB"),
}
_CORA = (
    f"{_GITHUB}/benedekrozemberczki/MixHop-and-N-GCN/e9df5eb988f0dbe5192ac87902c55cbe6d8191fe/input"
)
_HETEROPHILOUS = (
    f"{_GITHUB}/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data"
)
_TEMPORAL = (
    f"{_GITHUB}/benedekrozemberczki/pytorch_geometric_temporal/"
    "adefe44265ad8faf239fd6cf3b59b95ca3ee60aa/dataset"
)
_TU = "https://www.chrsmrrs.com/graphkerneldatasets"


@dataclass(frozen=True)
class PaperSource(Source):
    name: str
    features: str | list[str] = "auto"

    def __post_init__(self) -> None:
        require_choice("dataset.name", self.name, NAMES)
        ReadOptions(features=self.features)

    def load(self) -> Dataset:
        with self._file(f"{self.name}.txt").open(encoding="utf-8") as lines:
            graphs = assemble(read_text(lines, self.name), ReadOptions(features=self.features))
        folds = [self._file(f"10fold_idx/test_idx-{k}.txt").read_text() for k in range(1, 11)]
        return Dataset(
            graphs, [np.array(fold.split(), dtype=np.int64) for fold in folds], self.name
        )

    def _file(self, member: str) -> Path | zipfile.Path:
        if self.name == "COLLAB":
            return zipfile.Path(_fetch(_COLLAB, "paper", "COLLAB.zip"), f"COLLAB/{member}")
        return _fetch(_FOLDERS, "paper", f"{self.name}/{member}")


class TUSource(FileSource):
    """Any set of the TU collection. Its zips are repacked now and then, so have no checksum."""

    def __init__(self, name: str, **options: Any) -> None:
        if not re.fullmatch(r"\w[\w-]*", str(name)):
            raise InputError(f"dataset.name must be a TU set's name, such as ENZYMES; got {name!r}")
        super().__init__(partial(locate, f"tu/{name}.zip", f"{_TU}/{name}.zip", None), **options)


@dataclass(frozen=True)
class _OneGraphSource(Source):
    level: str = "node"

    def at_level(self, level: str) -> Source:
        if level in ("auto", self.level):
            return self
        return replace(self._only_at(level, "node", "link"), level=level)


class CoraSource(_OneGraphSource):
    def load(self) -> Dataset:
        from gntk_bench.data.one_graph import from_files

        names = "cora_edges.csv", "cora_features.json", "cora_target.csv"
        found = [one_file(_fetch(_CORA, "nodes/cora", name)) for name in names]
        graph = from_files(found, ReadOptions(level=self.level))
        if self.level == "link":
            return Dataset(graph)
        roles = np.repeat([TRAIN, VALIDATION, UNUSED, TEST], [140, 500, 1068, 1000])
        return Dataset(replace(graph, roles=roles[graph.ids.astype(int), None]))


class MinesweeperSource(_OneGraphSource):
    def load(self) -> Dataset:
        path = _fetch(_HETEROPHILOUS, "nodes", "minesweeper.npz")
        return replace(FileSource(str(path), level=self.level).load(), metric="roc_auc")


class ChickenpoxSource(FileSource):
    def __init__(self, **options: Any) -> None:
        super().__init__(partial(_fetch, _TEMPORAL, "temporal", "chickenpox.json"), **options)

    def at_level(self, level: str) -> Source:
        return self._only_at(level, "node")


def errica_splits(name: str | None) -> Path:
    """The nested splits of Errica et al. (2020), which fit the order of the paper's files."""
    if name not in _ERRICA_FILES:
        raise InputError(
            "protocol.split=errica needs dataset=nci1, proteins, imdb_binary, imdb_multi or collab"
        )
    folder, stem = _ERRICA_FILES[name]
    return _fetch(f"{_ERRICA}/{folder}", "errica", f"{stem}_splits.json")


def _fetch(site: str, folder: str, name: str) -> Path:
    checksums = json.loads(files(__package__).joinpath("checksums.json").read_text())
    return locate(f"{folder}/{name}", f"{site}/{name}", checksums[f"{folder}/{name}"])
