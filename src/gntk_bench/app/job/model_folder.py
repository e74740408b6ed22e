"""A job's `model/`. A folder may be moved, or used again, so its path does not say whose it is."""

import hashlib
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from gntk_bench.app.records import RESULT, read_record
from gntk_bench.fingerprints import fingerprint
from gntk_bench.results import Finished

MODEL = "model"


def model_hash(folder: Path) -> str | None:
    """None if the folder holds no whole model."""
    with suppress(OSError):
        files = ("MLmodel", "data/gntk/model.json", "data/gntk/arrays.npz")
        return fingerprint(*(hashlib.sha256((folder / f).read_bytes()).hexdigest() for f in files))
    return None


def find_model(result: Finished, root: Path) -> Path | None:
    """The result's own model: where it was saved, or there under a `root` that has moved."""
    if result.model is None:
        return None
    parts = PureWindowsPath(result.model).parts  # which splits either system's paths
    places = (Path(result.model), *(root.joinpath(*parts[k:]) for k in range(1, len(parts))))
    return next((place for place in places if _belongs_to(result, place)), None)


def _belongs_to(result: Finished, folder: Path) -> bool:
    if (found := model_hash(folder)) is None or result.model_hash:
        return found is not None and found == result.model_hash
    with suppress(OSError, ValueError, KeyError):  # the first release kept no hash
        beside = read_record(folder.with_name(RESULT))
        return not beside["reused"] and (beside["job"], beside["model"]) == (
            result.job,
            result.model,
        )
    return False
