"""Finds out whether image files can be used, and their sizes. The answer is kept under each file's content."""

import hashlib
import io
import os
import sqlite3
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags

from aerodet.inference.runtime.images import JPEG_FORMATS, decode, header

MOST_FILE_BYTES = 2**31 - 1


class Facts(NamedTuple):
    digest: str
    width: int
    height: int


def inspect(files: Sequence[Path], cache: Path | None) -> list[Facts | str]:
    """Each file's facts, or why it cannot be used. With a `cache` folder, content is decoded only once."""
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache / "image-sizes.db" if cache else ":memory:", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS sizes (digest TEXT PRIMARY KEY, width, height) WITHOUT ROWID")
        known = {row[0]: Facts(*row) for row in database.execute("SELECT * FROM sizes")}

        def one(file: Path) -> Facts | str:
            try:
                if file.stat().st_size > MOST_FILE_BYTES:
                    return "it is larger than the limit of 2 GiB"
                digest = hashlib.sha256(data := file.read_bytes()).hexdigest()
                return known.get(digest) or Facts(digest, *_upright_size(data))
            except (OSError, SyntaxError, ValueError) as error:
                return getattr(error, "strerror", None) or str(error)

        # Pillow warns of cameras' odd EXIF tags.
        with warnings.catch_warnings(action="ignore", category=UserWarning), ThreadPoolExecutor(os.cpu_count()) as pool:
            found = list(pool.map(one, files))
        with database:
            new = (facts for facts in found if isinstance(facts, Facts) and facts.digest not in known)
            database.executemany("INSERT OR IGNORE INTO sizes VALUES (?, ?, ?)", new)
    return found


def _upright_size(data: bytes) -> tuple[int, int]:
    """The size that `decode` gives, found in a way that also notices a cut-off file."""
    with header(io.BytesIO(data)) as image:
        width, height = image.size
        if image.format not in JPEG_FORMATS:
            height, width, _ = decode(data).shape
            return width, height
        sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        image.draft("L", (1, 1))  # decodes an eighth of the rows and columns
        image.load()
    return (height, width) if sideways else (width, height)
