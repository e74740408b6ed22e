"""A file, a folder or a zip, as one list of files. Nothing is ever unpacked onto the disk."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from bs4 import UnicodeDammit

from gntk_bench.errors import InputError

MOST_BYTES = 2 * 10**9
MOST_FILES = 10**6
MOST_EXPANSION = 300  # of a compressed input that holds more than `_SMALL` bytes
_SMALL = 50 * 10**6
_CHUNK = 2**20
_COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class File:
    """`source` names it in messages. `path` is relative to its folder or zip, and has no `.gz`."""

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
        except _DAMAGE as error:
            raise InputError(f"cannot read {self.source}: {error}") from None

    def in_memory(self) -> "File":
        """A copy that outlives its zip."""
        content = self.content()
        return replace(self, _read=lambda: content)

    def text(self) -> str:
        """By its byte-order mark, or else UTF-8, or else Windows-1252; with plain newlines."""
        content = self.content() or b"\n"  # the library takes no bytes at all for a failure
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        if (text := decoded.unicode_markup) is None or "\0" in text:
            raise InputError(f"{self.source} is not text: save it as UTF-8, or mend its suffix")
        return re.sub("\r\n?", "\n", text)


def one_file(path: str | Path) -> File:
    """It may be compressed, or in a zip."""
    with open_files(Path(path).expanduser()) as files:
        if len(files) != 1:
            raise InputError(f"cannot read {path}: it holds {len(files)} files, not one")
        return files[0].in_memory()


@contextmanager
def open_files(path: Path) -> Iterator[list[File]]:
    """The files in numeric order of their names, without those that operating systems leave.

    A path may go on inside a zip, as in `sets.zip/caco2`.
    """
    zips = (p for p in (path, *path.parents) if p.suffix.lower() == ".zip" and p.is_file())
    if path.is_dir():
        inside = (p for p in path.rglob("*") if p.is_file())
        named = ((p, PurePosixPath(p.relative_to(path).as_posix())) for p in inside)
        files = _tidy([File(str(p), name, p.stat().st_size, p.read_bytes) for p, name in named])
        yield _Input(path, files, sum(file.size for file in files)).files
    elif zipped := next(zips, None):
        with _open_zip(zipped, str(zipped)) as archive:
            members = _tidy(_members(archive, str(zipped)))
            if zipped != path:
                members = _under(PurePosixPath(path.relative_to(zipped).as_posix()), members, path)
            yield _Input(path, members, zipped.stat().st_size).files
    elif path.is_file():
        file = File(str(path), PurePosixPath(path.name), path.stat().st_size, path.read_bytes)
        yield _Input(path, [file], file.size).files
    else:
        raise InputError(f"cannot read {path}: there is no such file")


def require_within_limits(source: str | Path, size: int, stored: int, files: int = 1) -> None:
    """`size` is in bytes after decompression, and `stored` before."""
    if size > MOST_BYTES or files > MOST_FILES:
        raise InputError(
            f"{source} holds at least {size / 1e9:,.1f} GB in {files:,} files; "
            f"the limits are {MOST_BYTES / 1e9:g} GB and {MOST_FILES:,} files"
        )
    if size > max(_SMALL, MOST_EXPANSION * stored):
        raise InputError(
            f"{source} expands over {MOST_EXPANSION} times: "
            "if you trust it, unpack it or save it as plain text"
        )


def require_bounded_zip(content: bytes, source: str) -> None:
    """For a format that is a zip inside, before a library opens it."""
    with _open_zip(io.BytesIO(content), source) as archive:
        members = _members(archive, source)
    require_within_limits(source, sum(m.size for m in members), len(content), len(members))


class _Input:
    """Files that share the limits. A compressed one's true size is known once it is read."""

    def __init__(self, path: Path, files: list[File], stored: int) -> None:
        self._path, self._stored = path, stored
        self._sizes = {file.source: file.size for file in files}
        self._total = sum(file.size for file in files)
        require_within_limits(path, self._total, stored, len(files))
        self.files = [
            replace(file, path=file.path.with_suffix(""), _read=partial(self._decompress, file))
            if file.suffix in _COMPRESSIONS
            else file
            for file in files
        ]

    def _decompress(self, file: File) -> bytes:
        packed, unpacked = io.BytesIO(file.content()), io.BytesIO()
        others = self._total - self._sizes[file.source]
        with _COMPRESSIONS[file.suffix](packed) as stream:
            while unpacked.write(stream.read(_CHUNK)):
                require_within_limits(file.source, unpacked.tell(), packed.tell())
                size = others + unpacked.tell()
                require_within_limits(self._path, size, self._stored, len(self.files))
        self._sizes[file.source], self._total = unpacked.tell(), others + unpacked.tell()
        return unpacked.getvalue()


def _open_zip(stored: Path | io.BytesIO, source: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stored)
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise InputError(f"{source} is damaged, or is not what its name says: {error}") from None


def _members(archive: zipfile.ZipFile, source: str) -> list[File]:
    return [_member(archive, m, source) for m in archive.infolist() if not m.is_dir()]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: str) -> File:
    name = PurePosixPath(member.filename.replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts:
        raise InputError(f"{path} has a member outside its own folder: {member.filename}")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{path} uses a compression whose output cannot be bounded: unpack it")
    return File(f"{path}/{name}", name, member.file_size, partial(_read_member, archive, member))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # bounded, even if the declared size is a lie


def _under(inner: PurePosixPath, members: list[File], path: Path) -> list[File]:
    found = [file for file in members if file.path.is_relative_to(inner)]
    if not found:
        raise InputError(f"cannot read {path}: there is no such file")
    folder = inner.parent if found[0].path == inner else inner
    return [replace(file, path=file.path.relative_to(folder)) for file in found]


def _tidy(files: list[File]) -> list[File]:
    def is_clutter(part: str) -> bool:
        left = part.lower() in ("__macosx", "thumbs.db", "desktop.ini")
        return left or part.startswith((".", "~$"))

    def numeric_order(file: File) -> list[str | int]:
        parts = re.split("([0-9]+)", str(file.path).casefold())
        return [int(part) if k % 2 else part for k, part in enumerate(parts)]

    return sorted((f for f in files if not any(map(is_clutter, f.path.parts))), key=numeric_order)
