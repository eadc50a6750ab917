"""Unpacks a zip or tar archive as plain files, inside one folder and within a limit."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from aerodet.data.tree import visible, written_path
from aerodet.errors import UserError

SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
MOST_BYTES = 200 * 2**30
MOST_FILES = 2_000_000
MOST_GROWTH = 100
"""Beyond its first GiB, an archive may unpack to so many times its size. Images hardly compress."""


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a link or a device."""


def unpack(archive: Path, folder: Path, shown: str) -> Path:
    """Returns the data's root, which is the archive's top folder if it has just one."""
    folder.mkdir(parents=True)
    limit = min(MOST_BYTES, 2**30 + MOST_GROWTH * archive.stat().st_size)
    free, total = shutil.disk_usage(folder).free, 0

    def checked(count: int, member: _Member) -> Path:
        nonlocal total
        total += member.size
        path = written_path(member.name)
        if path.is_absolute() or ".." in path.parts:
            raise UserError(f"{shown} holds {member.name!r}, which would be written outside its folder.")
        if not member.open:
            raise UserError(f"{shown} holds {member.name!r}, a link or a device; pack the files themselves.")
        if total > limit or count > MOST_FILES:
            raise UserError(
                f"{shown} unpacks to more than its limit of {limit / 2**30:.1f} GiB or {MOST_FILES:,} files."
            )
        if total > free:
            raise UserError(f"{shown} unpacks to more than the {free / 2**30:.1f} GiB that are free in {folder}.")
        return folder / path

    try:
        with _open(archive) as opened:
            members = ((member, checked(count, member)) for count, member in enumerate(_members(opened), 1))
            # A zip lists its files up front, so it is refused before anything is written.
            for member, target in list(members) if isinstance(opened, zipfile.ZipFile) else members:
                if member.open and all(map(visible, target.relative_to(folder).parts)) and (source := member.open()):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with source, target.open("wb") as file:
                        shutil.copyfileobj(source, file)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError) as error:
        raise UserError(f"{shown} cannot be unpacked ({str(error).splitlines()[0].rstrip(':')}).") from None
    first, *others = list(folder.iterdir()) or [folder]
    return first if first.is_dir() and not others else folder


def _open(archive: Path) -> zipfile.ZipFile | tarfile.TarFile:
    if archive.suffix.lower() != ".zip":
        return tarfile.open(archive)
    try:
        return zipfile.ZipFile(archive, metadata_encoding="utf-8")  # as macOS writes names, without saying so
    except UnicodeDecodeError:
        return zipfile.ZipFile(archive)


def _members(opened: zipfile.ZipFile | tarfile.TarFile) -> Iterator[_Member]:
    if isinstance(opened, zipfile.ZipFile):
        for info in opened.infolist():
            if not info.filename.endswith(("/", "\\")):
                plain = not stat.S_ISLNK(info.external_attr >> 16)
                yield _Member(info.filename, info.file_size, partial(opened.open, info) if plain else None)
        return
    sizes: dict[str, int] = {}
    for member in opened:
        # tar stores the second name of a file as a hard link, which becomes a copy here.
        if member.isfile() or (member.islnk() and member.linkname in sizes):
            sizes[member.name] = sizes[member.linkname] if member.islnk() else member.size
            yield _Member(member.name, sizes[member.name], partial(opened.extractfile, member))
        elif not member.isdir():
            yield _Member(member.name, 0, None)
