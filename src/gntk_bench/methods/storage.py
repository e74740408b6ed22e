"""A saved model: `model.json` and `arrays.npz`. Neither holds a pickle."""

import json
import pkgutil
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet, Origin
from gntk_bench.methods.classifiers import Machine
from gntk_bench.methods.models import KernelModel, NetworkModel
from gntk_bench.networks.recipe import Recipe

FORMAT = 1


@dataclass(frozen=True)
class SavedModel:
    """A model, its task, the options with which to read graphs for it, and how it was chosen."""

    model: KernelModel | NetworkModel
    task: Task
    reading: Mapping[str, Any]
    choice: Mapping[str, Any]


# The only types that a file can name. Renaming one of their fields changes the format.
_RECORDS = (SavedModel, KernelModel, NetworkModel, Machine, Task, Architecture, Recipe, GraphSet)


def save_model(saved: SavedModel, folder: Path) -> None:
    arrays: list[np.ndarray] = []
    document = {"format": FORMAT, "saved": _encode(saved, arrays)}
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / "arrays.npz", *arrays)
    (folder / "model.json").write_text(json.dumps(document, indent=1))


def load_model(folder: Path) -> SavedModel:
    try:
        document = json.loads((folder / "model.json").read_text())
        if document["format"] > FORMAT:
            raise InputError(f"{folder} has format {document['format']}: upgrade gntk-bench")
        with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
            return _decode(document["saved"], arrays)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder} is not a saved model, or is damaged: {error!r}") from None


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Anything but a JSON scalar or a list becomes an object with one key, which names its type."""
    encode = partial(_encode, arrays=arrays)
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": f"arr_{len(arrays) - 1}"}
    if isinstance(value, csr_array):
        return {"csr": encode([value.data, value.indices, value.indptr, list(value.shape)])}
    if isinstance(value, GraphSet):
        value = replace(value.without_labels(), origin=Origin())
    if is_dataclass(value):
        names = [field.name for field in fields(value) if field.name != "origin"]
        return {type(value).__name__: {name: encode(getattr(value, name)) for name in names}}
    if isinstance(value, Mapping):
        return {"dict": {key: encode(item) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        items = list(map(encode, value))
        return items if isinstance(value, list) else {"tuple": items}
    if callable(value):
        rule = value if isinstance(value, partial) else partial(value)
        return {"rule": [f"{rule.func.__module__}:{rule.func.__qualname__}", encode(rule.keywords)]}
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if isinstance(content, dict):
        content = {key: _decode(item, arrays) for key, item in content.items()}
        return {"dict": dict, **{record.__name__: record for record in _RECORDS}}[kind](**content)
    content = _decode(content, arrays)
    if kind == "csr":
        matrix = csr_array(tuple(content[:3]), shape=tuple(content[3]))
        matrix.check_format()
        return matrix
    if kind == "rule":
        try:
            return partial(pkgutil.resolve_name(content[0]), **content[1])
        except (ImportError, AttributeError):
            raise InputError(
                f"the model needs the rule {content[0]}: put it on PYTHONPATH"
            ) from None
    return arrays[content] if kind == "array" else tuple(content)
