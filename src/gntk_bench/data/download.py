"""Finding a published file: in GNTK_BENCH_DATA, then in the user's cache, then on the network."""

import hashlib
import logging
import os
import zipfile
import zlib
from pathlib import Path

from gntk_bench.errors import InputError

log = logging.getLogger(__name__)


def locate(name: str, url: str, sha256: str | None) -> Path:
    """The verified file `name`, a path in the data folder. A zip may go without `sha256`."""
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


def _matches(path: Path, sha256: str | None) -> bool:
    if sha256 is None:
        try:
            with zipfile.ZipFile(path) as archive:
                return archive.testzip() is None
        except (zipfile.BadZipFile, zlib.error, EOFError):
            return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _download(url: str, sha256: str | None, path: Path, name: str) -> None:
    import pooch

    log.info("downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    advice = f"or put the file at $GNTK_BENCH_DATA/{name}"
    try:
        path.unlink(missing_ok=True)
        pooch.retrieve(url, sha256 and f"sha256:{sha256}", fname=path.name, path=path.parent)
    except OSError as error:
        response = getattr(error, "response", None)
        cause = error.strerror or type(error).__name__
        if response is not None:
            cause = f"HTTP {response.status_code}"
        raise InputError(f"cannot download {url} ({cause}): check the network, {advice}") from None
    except ValueError:
        pass  # the checksum differs, and pooch has discarded the file
    if not (path.exists() and _matches(path, sha256)):
        path.unlink(missing_ok=True)
        raise InputError(f"the download of {url} is damaged and was discarded: try again, {advice}")
