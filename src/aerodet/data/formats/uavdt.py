"""UAVDT: frames as `M0101/img000001.jpg`, and each sequence's labels in `M0101_gt_whole.txt` and `_gt_ignore.txt`."""

import re
from collections import defaultdict
from pathlib import Path

from aerodet.data.dataset import Kind
from aerodet.data.formats.base import Reading, Row, listed
from aerodet.data.tree import Tree, ending, split_named

CLASSES = ["car", "truck", "bus"]
OBJECTS_FILE, REGIONS_FILE = "_gt_whole.txt", "_gt_ignore.txt"
OFFICIAL_TEST = (
    "M0203 M0205 M0208 M0209 M0403 M0601 M0602 M0606 M0701 M0801 "
    "M0802 M1001 M1004 M1007 M1009 M1101 M1301 M1302 M1303 M1401"
)
_EXPECTED = "UAVDT's frame,id,x,y,w,h,out_of_view,occlusion,category with a category from 1 to 3"


def find(tree: Tree) -> list[Path]:
    return ending(tree.files, OBJECTS_FILE)


def read(tree: Tree) -> Reading:
    reading = Reading(tree)
    reading.categories = {number: reading.label(name) for number, name in enumerate(CLASSES, 1)}
    splits = _splits(reading)
    frames: dict[str, dict[int, Path]] = defaultdict(dict)
    for image in tree.images:
        if number := re.search(r"\d+$", image.stem):
            frames[image.parent.name].setdefault(int(number[0]), image)

    for file in find(tree):
        sequence = file.name[: -len(OBJECTS_FILE)]
        rows = _rows_by_frame(reading, file, file.with_name(sequence + REGIONS_FILE))
        if missing := rows.keys() - frames[sequence].keys():
            example = f"{sequence}/img{min(missing):06}.jpg"
            reading.report(file, f"{len(missing):,} frames, such as {example}, have no image and were left out")
        for frame, image in frames[sequence].items():
            entry = reading.entry(image, file, rows.get(frame, []), splits.get(sequence, "train"))
            reading.entries.append(entry._replace(name=f"{sequence}/{image.name}"))
    used = {entry.image for entry in reading.entries}
    reading.leave_out((image for image in tree.images if image not in used), f"no SEQUENCE{OBJECTS_FILE} covers them")
    return reading


def _splits(reading: Reading) -> dict[str, str]:
    """The official ones, unless lists such as `val_sequences.txt` say otherwise."""
    splits = dict.fromkeys(OFFICIAL_TEST.split(), "test")
    for file in ending(reading.tree.files, "_sequences.txt"):
        with reading.opening(file):
            splits |= {sequence: split_named(file.stem) for _, sequence in listed(file)}
    return splits


def _rows_by_frame(reading: Reading, objects: Path, regions: Path) -> dict[int, list[Row]]:
    rows: dict[int, list[Row]] = defaultdict(list)

    def add_object(line: str, number: int) -> None:
        frame, _, x, y, w, h, _, _, category = map(float, line.rstrip(", ").split(","))
        if frame % 1 or category not in (1, 2, 3):
            raise ValueError
        rows[int(frame)].append((x, y, x + w, y + h, int(category) - 1, Kind.OBJECT, number))

    def add_region(line: str, _: int) -> None:
        frame, _id, x, y, w, h = map(float, line.split(",")[:6])
        if frame % 1:
            raise ValueError
        rows[int(frame)].append((x, y, x + w, y + h, -1, Kind.REGION, 0))

    reading.parse_lines(objects, add_object, _EXPECTED, most=None)
    if regions.exists():
        reading.parse_lines(regions, add_region, "UAVDT's frame,id,x,y,w,h", most=None)
    else:
        reading.report(regions, "is missing, so this sequence has no ignored regions")
    return rows
