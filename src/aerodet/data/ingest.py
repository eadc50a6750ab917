"""Turns what a reader found into checked samples. Whatever is left out is reported."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aerodet import boxes as geometry
from aerodet.data.dataset import UNSPLIT, Dataset, Kind, Location, Marks, Problem, Sample, readable
from aerodet.data.formats.base import MOST_BOXES, Entry, Reading
from aerodet.data.images import Facts, inspect
from aerodet.data.relabel import relabel

IMAGES_AT_ONCE = 2000
OVERHANG = 1.0
"""Pixels by which a box may pass its image's edge unremarked, since some tools count from 1."""


def ingest(format: str, reading: Reading, cache: Path | None = None) -> Dataset:
    problems = list(reading.problems)
    usable = []
    for entry, facts in zip(reading.entries, inspect([entry.image for entry in reading.entries], cache), strict=True):
        if isinstance(facts, str):
            problems.append(_unreadable(entry, facts))
        elif fault := _misfit(entry, facts):
            problems.append(Problem.at(entry.label_file, fault, fatal=True))
        else:
            usable.append((entry, facts))

    samples = []
    for first in range(0, len(usable), IMAGES_AT_ONCE):
        samples += _samples(usable[first : first + IMAGES_AT_ONCE], problems)
    order = list(reading.classes) if reading.declared else sorted(reading.classes)
    categories = reading.categories or {number: reading.classes[name] for number, name in enumerate(order, 1)}
    return relabel(Dataset(format, list(reading.classes), samples, problems, categories=categories), {}, order)


def _unreadable(entry: Entry, reason: str) -> Problem:
    if entry.split in ("train", UNSPLIT):
        return Problem.at(entry.image, f"cannot be read ({reason}), and was left out")
    # A score without it would pass for that of the whole split.
    return Problem.at(entry.image, f"cannot be read ({reason}); replace it, or remove it with its labels", fatal=True)


def _misfit(entry: Entry, facts: Facts) -> str | None:
    if len(entry.rows) > MOST_BOXES:
        return f"has more than the limit of {MOST_BOXES:,} boxes for {entry.image.name}"
    if not entry.size or 0 in entry.size or entry.size == (facts.width, facts.height):
        return None
    turned = entry.size == (facts.height, facts.width)
    cause = "its labels were drawn without its EXIF rotation" if turned else "it was resized after it was labelled"
    return (
        f"says that {entry.image.name} is {entry.size[0]:g}×{entry.size[1]:g}, but it is {facts.width}×{facts.height}; "
        f"either that size is wrong, or {cause}"
    )


def _samples(images: Sequence[tuple[Entry, Facts]], problems: list[Problem]) -> list[Sample]:
    """Checks the boxes of many images as one table."""
    rows = np.concatenate([entry.rows for entry, _ in images])
    owner = np.repeat(np.arange(len(images)), [len(entry.rows) for entry, _ in images])
    limits = np.array([(facts.width, facts.height) * 2 for _, facts in images], np.float64)[owner]
    relative = np.array([entry.relative for entry, _ in images])[owner]
    rows[relative, :4] = (rows[relative, :4] * limits[relative]).round(2)  # undoes the rounding of the shares
    finite = np.all(abs(rows[:, :4]) < 1e9, axis=1)
    boxes = np.where(finite[:, None], rows[:, :4], 0).astype(np.float32) + np.float32(0)  # the sum turns -0 into 0
    marks = Marks(boxes, rows[:, 4].astype(np.int64), rows[:, 5].astype(np.uint8))

    def report(faulty: np.ndarray, fault: str, fatal: bool = False) -> None:
        for row in np.flatnonzero(faulty):
            entry, line = images[owner[row]][0], int(rows[row, 6])
            x1, y1, x2, y2 = rows[row, :4]
            what = "ignored region" if marks.kinds[row] == Kind.REGION else "box"
            which = "" if line else f" at ({x1:g}, {y1:g}, {x2:g}, {y2:g}) in {entry.name}"
            problems.append(Problem.at(entry.label_file, f"the {what}{which} {fault}", line, fatal))

    report(~finite, "has a corner that is not a usable number", fatal=True)
    keep = finite
    for fault, faulty in {
        "has no area": (geometry.sizes(boxes) <= 0).any(1),
        "lies outside its image": geometry.areas(boxes.clip(0, limits)) <= 0,
        "repeats an earlier one": _repeats(owner, marks),
    }.items():
        report(faulty & keep, f"{fault} and was left out")
        keep = keep & ~faulty
    overhanging = (abs(boxes - boxes.clip(0, limits)) > OVERHANG).any(1)
    report(overhanging & keep & (marks.kinds != Kind.REGION), "reaches outside its image and was kept")

    marks, starts = marks[keep], np.searchsorted(owner[keep], np.arange(len(images) + 1)).tolist()
    return [
        Sample(readable(entry.name), entry.split, Location(entry.image), *facts, marks[start:stop], entry.coco_id)
        for (entry, facts), start, stop in zip(images, starts, starts[1:], strict=False)
    ]


def _repeats(owner: np.ndarray, marks: Marks) -> np.ndarray:
    keys = np.column_stack([owner, marks.labels, marks.kinds, marks.boxes.view(np.int32)]).astype(np.int32)
    # Rows sort many times faster as single strings of bytes.
    _, first = np.unique(keys.view(f"V{keys.shape[1] * keys.itemsize}"), return_index=True)
    repeats = np.ones(len(keys), bool)
    repeats[first] = False
    return repeats
