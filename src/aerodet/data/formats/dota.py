"""DOTA: `images/NAME.png` and `labelTxt/NAME.txt`. Each oriented box is read as the upright one around it."""

from pathlib import Path

from aerodet.data.dataset import Kind
from aerodet.data.formats.base import Reading, Row, enclosing
from aerodet.data.tree import Tree, ending

_EXPECTED = "DOTA's x1 y1 x2 y2 x3 y3 x4 y4 class difficult"


def find(tree: Tree) -> list[Path]:
    return tree.under("labeltxt.*|annfiles", ".txt")


def read(tree: Tree) -> Reading:
    reading = Reading(tree, declared=False)

    def row(line: str, number: int) -> Row | None:
        if line.startswith(("imagesource:", "gsd:", "acquisition dates:")):
            return None
        fields = line.split()
        points, words = [float(field) for field in fields[:8]], fields[8:]
        difficult = int(words.pop()) if words and words[-1].isdecimal() else 0
        if not words:
            raise ValueError
        return *enclosing(points), reading.label(" ".join(words)), Kind.DIFFICULT if difficult else Kind.OBJECT, number

    pairs = reading.paired(find(tree) or ending(tree.files, ".txt"))
    reading.require_labels(pairs)
    for image, file in pairs.items():
        reading.entries.append(reading.entry(image, file, reading.parse_lines(file, row, _EXPECTED)))
    return reading
