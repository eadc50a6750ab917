"""Turns what a reader found into checked samples. Whatever is left out is reported."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from aerodet import boxes as geometry
from aerodet.data.dataset import Dataset, Location, Problem, Sample
from aerodet.errors import UserError

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
IGNORED = -1
"""The label of a region that is ignored for all classes."""


@dataclass(frozen=True)
class Entry:
    """An image file and its labels as they were written, before any check."""

    image: Path
    split: str
    label_file: Path
    boxes: np.ndarray
    labels: np.ndarray
    lines: np.ndarray


def visible(name: str) -> bool:
    """False for what operating systems leave beside users' files."""
    return not name.startswith((".", "__MACOSX"))


def files_in(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes and visible(path.name))


def ingest(format: str, classes: list[str], entries: Sequence[Entry], problems: Sequence[Problem] = ()) -> Dataset:
    with ThreadPoolExecutor() as pool:
        checked = list(pool.map(_check, entries))
    found = [*problems, *(problem for _, faults in checked for problem in faults)]

    held_out = {sample.digest: sample for sample, _ in checked if sample.split != "train"}
    samples = []
    for sample, _ in checked:
        if sample.split == "train" and (twin := held_out.get(sample.digest)):
            message = f"left out of train, because it is the same image as {twin.name} in {twin.split}"
            found.append(Problem(str(sample.location.path), None, message))
        else:
            samples.append(sample)
    return Dataset(format, classes, samples, found)


def _check(entry: Entry) -> tuple[Sample, list[Problem]]:
    try:
        data = entry.image.read_bytes()
        width, height = _upright_size(data)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        reason = "it is not an image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise UserError(f"{entry.image} cannot be read ({reason}); replace it, or remove it with its labels.") from None

    boxes, labels = entry.boxes.astype(np.float32), entry.labels.astype(np.int64)
    first = np.zeros(len(boxes), bool)
    first[np.unique(np.column_stack([boxes, labels]), axis=0, return_index=True)[1]] = True
    faults = {
        "has no area": (geometry.sizes(boxes) <= 0).any(1),
        f"lies outside the {width}×{height} image": geometry.areas(geometry.clip(boxes, (0, 0, width, height))) <= 0,
        "repeats an earlier one": ~first,
    }
    keep, problems = np.ones(len(boxes), bool), []
    for fault, rows in faults.items():
        message = f"the box {fault} and was left out"
        problems += [Problem(str(entry.label_file), int(line), message) for line in entry.lines[rows & keep]]
        keep &= ~rows

    objects = keep & (labels != IGNORED)
    digest = hashlib.sha256(data).hexdigest()
    location = Location(entry.image)
    regions = boxes[keep & ~objects]
    sample = Sample(
        entry.image.name, entry.split, location, digest, width, height, boxes[objects], labels[objects], regions
    )
    return sample, problems


def _upright_size(data: bytes) -> tuple[int, int]:
    """The size that `runtime.decode` will give, found in a way that also notices a cut-off file."""
    with Image.open(io.BytesIO(data)) as image:
        width, height = image.size
        sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        image.draft("L", (1, 1))  # JPEG then decodes an eighth of the rows and columns
        image.load()
    return (height, width) if sideways else (width, height)
