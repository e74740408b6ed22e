"""A saved model's files: `model.json` and `arrays.npz`. Neither holds a pickle."""

import json
import pkgutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.solution import Solution
from gntk_bench.networks.blueprint import Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.saved import format_1
from gntk_bench.saved.baseline_models import ConstantModel, ForestModel, LastValueModel
from gntk_bench.saved.calibration import Deviations, Probabilities
from gntk_bench.saved.kernel_models import BlendModel, KernelModel, LandmarkModel
from gntk_bench.saved.membership import Membership
from gntk_bench.saved.model import EachTargetModel
from gntk_bench.saved.network_model import NetworkModel
from gntk_bench.saved.own_code import hashes_of, require_unchanged
from gntk_bench.saved.prediction import SavedModel
from gntk_bench.saved.spread import Spread

FORMAT = 2

# A file names these types, and kernels and blueprints as `module:name`. Moving one of those, or
# renaming a field of any, changes the format.
_MODELS = (
    KernelModel,
    LandmarkModel,
    BlendModel,
    NetworkModel,
    ForestModel,
    ConstantModel,
    LastValueModel,
    EachTargetModel,
)
_PARTS = (Solution, Task, Architecture, Recipe, GraphSet, Examples)
_CALIBRATION = (Spread, Probabilities, Deviations, Membership)
_RECORDS = (SavedModel, *_MODELS, *_PARTS, *_CALIBRATION)
_BUILDERS: dict[str, Callable[..., Any]] = {"dict": dict} | {r.__name__: r for r in _RECORDS}


def save_model(saved: SavedModel, folder: Path) -> None:
    arrays: list[np.ndarray] = []
    encoded = _encode(saved, arrays)
    document = {"format": FORMAT, "code": hashes_of(_code_named(encoded)), "saved": encoded}
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / "arrays.npz", *arrays)
    (folder / "model.json").write_text(json.dumps(document, indent=1))


def load_model(folder: Path) -> SavedModel:
    try:
        document = json.loads((folder / "model.json").read_text())
        if document["format"] > FORMAT:
            raise InputError(f"{folder} has format {document['format']}: upgrade gntk-bench")
        builders = _BUILDERS | (format_1.BUILDERS if document["format"] == 1 else {})
        with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
            require_unchanged(_code_named(document["saved"]), document.get("code"))
            return _decode(document["saved"], arrays, builders)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder} is not a saved model, or is damaged: {error!r}") from None


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Anything but a JSON scalar or a list becomes an object with one key, which names its type."""
    encode = partial(_encode, arrays=arrays)
    if isinstance(value, np.ndarray):
        arrays.append(value.astype(str) if value.dtype == object else value)
        return {"array": f"arr_{len(arrays) - 1}"}
    if isinstance(value, csr_array):
        return {"csr": encode([value.data, value.indices, value.indptr, list(value.shape)])}
    if isinstance(value, GraphSet):
        value = value.without_labels()
    if is_dataclass(value) and not isinstance(value, type):
        kind = type(value)
        # Where it was read from or computed is no part of a model.
        names = [field.name for field in fields(value) if field.compare and field.name != "origin"]
        content = {name: encode(getattr(value, name)) for name in names}
        return {kind.__name__ if kind in _RECORDS else _name_of(kind): content}
    if isinstance(value, Mapping):
        return {"dict": {key: encode(item) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        items = list(map(encode, value))
        return items if isinstance(value, list) else {"tuple": items}
    if callable(value):
        rule = value if isinstance(value, partial) else partial(value)
        return {"rule": [_name_of(rule.func), encode(rule.keywords)]}
    return value.item() if isinstance(value, np.generic) else value


def _decode(
    value: Any, arrays: Mapping[str, np.ndarray], builders: Mapping[str, Callable[..., Any]]
) -> Any:
    decode = partial(_decode, arrays=arrays, builders=builders)
    if isinstance(value, list):
        return list(map(decode, value))
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if isinstance(content, dict):
        build = _kernel_or_blueprint(kind) if ":" in kind else builders[kind]
        return build(**{key: decode(item) for key, item in content.items()})
    content = decode(content)
    if kind == "csr":
        matrix = csr_array(tuple(content[:3]), shape=tuple(content[3]))
        matrix.check_format()
        return matrix
    if kind == "rule":
        return partial(_resolve(content[0]), **content[1])
    return arrays[content] if kind == "array" else tuple(content)


def _code_named(encoded: Any) -> Iterator[str]:
    """Each rule, kernel and blueprint that is stored by name."""
    if isinstance(encoded, list):
        for item in encoded:
            yield from _code_named(item)
    elif isinstance(encoded, dict):
        ((kind, content),) = encoded.items()
        if kind == "rule" or ":" in kind:
            yield content[0] if kind == "rule" else kind
        yield from _code_named(list(content.values()) if isinstance(content, dict) else content)


def _name_of(code: Any) -> str:
    return f"{code.__module__}:{code.__qualname__}"


def _resolve(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        raise InputError(f"the model needs {name}: put it on PYTHONPATH") from None


def _kernel_or_blueprint(name: str) -> type:
    if not issubclass(found := _resolve(name), Kernel | Blueprint):
        raise TypeError(f"{name} is neither a kernel nor a network")
    return found
