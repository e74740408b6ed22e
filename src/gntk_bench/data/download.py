"""Finding a published file: in GNTK_BENCH_DATA, then in the user's cache, then on the network."""

import hashlib
import logging
import os
from pathlib import Path

from gntk_bench.errors import InputError

log = logging.getLogger(__name__)


def locate(name: str, url: str, sha256: str) -> Path:
    """The verified file `name`, a path relative to the data folder."""
    folder = os.environ.get("GNTK_BENCH_DATA")
    if folder and (path := Path(folder).expanduser() / name).exists():
        if not _matches(path, sha256):
            raise InputError(
                f"{path} is not the published file (its checksum differs): "
                "replace it, or read it with dataset=file"
            )
        return path

    import platformdirs  # not needed, nor always installed, where GNTK_BENCH_DATA has the file

    path = platformdirs.user_cache_path("gntk-bench") / "data" / name
    if not (path.exists() and _matches(path, sha256)):
        mirror = os.environ.get("GNTK_BENCH_MIRROR")
        _download(f"{mirror.rstrip('/')}/{name}" if mirror else url, sha256, path, name)
    return path


def _matches(path: Path, sha256: str) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _download(url: str, sha256: str, path: Path, name: str) -> None:
    import pooch

    log.info("downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    advice = f"or put the file at $GNTK_BENCH_DATA/{name}"
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent)
    except OSError as error:
        response = getattr(error, "response", None)
        cause = error.strerror or type(error).__name__
        if response is not None:
            cause = f"HTTP {response.status_code}"
        raise InputError(f"cannot download {url} ({cause}): check the network, {advice}") from None
    except ValueError:
        raise InputError(
            f"the download of {url} is damaged (wrong checksum) and was discarded: "
            f"try again, {advice}"
        ) from None
