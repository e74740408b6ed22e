"""A file, a folder or a zip, as one list of files. Nothing is ever unpacked onto the disk."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from charset_normalizer import from_bytes

from gntk_bench.errors import InputError

MOST_BYTES = 2 * 10**9
MOST_FILES = 10**6
MOST_EXPANSION = 300  # of a zip that holds more than `_SMALL` bytes
_SMALL = 50 * 10**6


@dataclass(frozen=True)
class File:
    """`source` names it in messages; `path` is relative to its folder or zip."""

    source: str
    path: PurePosixPath
    size: int
    _read: Callable[[], bytes]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def content(self) -> bytes:
        try:
            return self._read()
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"cannot read {self.source}: {error}") from None

    def text(self) -> str:
        """UTF-8, UTF-16 with a byte-order mark, or Windows-1252; with plain newlines."""
        encodings = ["utf_8", "utf_16", "cp1252"]
        guess = from_bytes(self.content(), cp_isolation=encodings, threshold=1).best()
        if guess is None or "\0" in (text := str(guess)):
            raise InputError(f"{self.source} is not text: save it as UTF-8")
        return re.sub("\r\n?", "\n", text.removeprefix("\N{BYTE ORDER MARK}"))


def one_file(path: str | Path) -> File:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    file = File(str(path), PurePosixPath(path.name), path.stat().st_size, path.read_bytes)
    return _within_limits([file], path)[0]


@contextmanager
def open_files(path: Path) -> Iterator[list[File]]:
    """The files in numeric order of their names, without those that operating systems leave."""
    if path.is_dir():
        inside = (p for p in path.rglob("*") if p.is_file())
        named = ((p, PurePosixPath(p.relative_to(path).as_posix())) for p in inside)
        files = [File(str(p), name, p.stat().st_size, p.read_bytes) for p, name in named]
        yield _within_limits(_tidy(files), path)
    elif path.suffix.lower() == ".zip" and path.is_file():
        try:
            archive = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
            raise InputError(f"{path} is damaged, or is not a zip: {error}") from None
        with archive:
            members = [_member(archive, m, path) for m in archive.infolist() if not m.is_dir()]
            yield _within_limits(_tidy(members), path)
    else:
        yield [one_file(path)]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> File:
    name = PurePosixPath(member.filename.replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts:
        raise InputError(f"{path} has a member outside its own folder: {member.filename}")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{path} uses a compression whose output cannot be bounded: unpack it")
    return File(f"{path}/{name}", name, member.file_size, partial(_read_member, archive, member))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # bounded, even if the declared size is a lie


def _tidy(files: list[File]) -> list[File]:
    def is_clutter(part: str) -> bool:
        return part.startswith(".") or part.lower() in ("__macosx", "thumbs.db", "desktop.ini")

    def numeric_order(file: File) -> list[str | int]:
        parts = re.split("([0-9]+)", str(file.path).casefold())
        return [int(part) if k % 2 else part for k, part in enumerate(parts)]

    return sorted((f for f in files if not any(map(is_clutter, f.path.parts))), key=numeric_order)


def _within_limits(files: list[File], path: Path) -> list[File]:
    size = sum(file.size for file in files)
    if size > MOST_BYTES or len(files) > MOST_FILES:
        raise InputError(
            f"{path} holds {size / 1e9:,.1f} GB in {len(files):,} files; "
            f"the limits are {MOST_BYTES / 1e9:g} GB and {MOST_FILES:,} files"
        )
    if path.is_file() and size > max(_SMALL, MOST_EXPANSION * path.stat().st_size):
        raise InputError(f"{path} expands over {MOST_EXPANSION} times: if you trust it, unpack it")
    return files
