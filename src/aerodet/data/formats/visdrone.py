"""VisDrone2019-DET: `images/NAME.jpg` and `annotations/NAME.txt`."""

from pathlib import Path

from aerodet.data.dataset import Kind
from aerodet.data.formats.base import Reading, Row
from aerodet.data.tree import Tree, ending

CLASSES = ["pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor"]
REGION, OTHERS = 0, 11
_EXPECTED = f"VisDrone's x,y,w,h,score,category,truncation,occlusion with a category from 0 to {OTHERS}"


def find(tree: Tree) -> list[Path]:
    return tree.under("annotations", ".txt")


def read(tree: Tree) -> Reading:
    reading = Reading(tree)
    reading.categories = {number: reading.label(name) for number, name in enumerate(CLASSES, 1)} | {OTHERS: -1}
    pairs = reading.paired(find(tree) or ending(tree.files, ".txt"))
    reading.require_labels(pairs)
    for image, file in pairs.items():
        reading.entries.append(reading.entry(image, file, reading.parse_lines(file, _row, _EXPECTED)))
    return reading


def _row(line: str, number: int) -> Row | None:
    if not (fields := line.rstrip(", ")):  # a spreadsheet's empty row
        return None
    x, y, w, h, score, category, *rest = map(float, fields.split(","))
    if len(rest) > 2 or category % 1 or not REGION <= category <= OTHERS or score not in (0, 1):
        raise ValueError
    if category == OTHERS:  # never scored, and it shields nothing
        return None
    kind = Kind.REGION if category == REGION else Kind.OBJECT if score else Kind.CROWD
    return x, y, x + w, y + h, int(category) - 1, kind, number
