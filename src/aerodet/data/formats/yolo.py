"""YOLO text: one file an image, in shares of its sides. The classes are in `data.yaml` or a `.names` file."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from aerodet.data.dataset import SPLITS, Kind
from aerodet.data.formats.base import BadFile, Reading, Row, enclosing, listed
from aerodet.data.tree import IMAGE_SUFFIXES, Tree, ending, split_named, walk, written_path

_EXPECTED = "YOLO's class x y w h, or a class and a polygon, in shares of the image from 0 to 1"
_NAME_FILES = ("classes.txt", "labels.txt", "_darknet.labels")
MOST_UNNAMED_CLASSES = 10_000


def find(tree: Tree) -> list[Path]:
    if tree.chosen:
        return ending([tree.chosen], ".yaml", ".yml")
    beside_images = {image.with_suffix(".txt") for image in tree.images}.intersection(tree.files)
    return tree.under("labels", ".txt") or (sorted(beside_images) if _data_files(tree) or _name_files(tree) else [])


def read(tree: Tree) -> Reading:
    reading = Reading(tree)
    names, images = _described(reading)
    # A data.yaml may lead out of the folder.
    beyond = {folder for image in images if not image.is_relative_to(tree.root) for folder in _label_folders(image)}
    files = [*tree.files, *(file for folder in sorted(beyond) for file in folder.glob("[!.]*"))]
    places = {tree.place(image.parent) for image in images}
    label_files = [file for file in ending(files, ".txt") if tree.place(file.parent) in places and _is_labels(file)]
    pairs = reading.paired(label_files, list(images))
    if not pairs:
        return reading

    labels = [reading.label(name) for name in names]

    def row(line: str, number: int) -> Row:
        label, *numbers = map(float, line.split())
        if len(numbers) == 4:
            x, y, w, h = numbers
            corners = x - w / 2, y - h / 2, x + w / 2, y + h / 2
        elif len(numbers) >= 6 and len(numbers) % 2 == 0:
            corners = enclosing(numbers)
        else:
            raise ValueError
        if label % 1 or max(numbers) > 2:  # a little past the edge is a box that is cut; far past it is pixels
            raise ValueError
        while not names and len(labels) <= label < MOST_UNNAMED_CLASSES:
            labels.append(reading.label(str(len(labels))))
        if not 0 <= label < len(labels):
            reading.report(file, f"the class {label:g} is unknown; they run from 0 to {len(labels) - 1}", number, True)
            return *corners, -1, Kind.REGION, number
        return *corners, labels[int(label)], Kind.OBJECT, number

    labelled = {image.parent for image in pairs}
    reading.leave_out((image for image in images if image.parent not in labelled), "no labels were found")
    for image, splits in images.items():
        if image.parent in labelled:
            file = pairs.get(image, image)
            if file is image:
                reading.report(image, "has no label file, and is taken for an image without objects")
            rows = [] if file is image else reading.parse_lines(file, row, _EXPECTED)
            reading.entries += [reading.entry(image, file, rows, split)._replace(relative=True) for split in splits]
    if not names:
        reading.report(tree.root, "has no data.yaml or .names file, so the classes are called by their numbers")
    return reading


def _described(reading: Reading) -> tuple[list[str], dict[Path, list[str]]]:
    """The classes, and each image with the splits that name it."""
    tree = reading.tree
    names: list[str] = []
    references: list[tuple[Path, str, str, str]] = []
    if data_files := _data_files(tree):
        if len(data_files) > 1:
            reading.report(data_files[0], f"and {data_files[1]} both list classes; give one as the data", fatal=True)
        with reading.opening(file := data_files[0]):
            names, document = _read_data_file(file)
            for key in (key for key in (*SPLITS, "valid") if document.get(key)):
                texts = document[key] if isinstance(document[key], list) else [document[key]]
                references += [(file, split_named(key), str(document.get("path", "")), str(text)) for text in texts]
    else:
        for file in _name_files(tree)[:1]:
            with reading.opening(file):
                names = [name for _, name in listed(file)]
        lists = [file for file in tree.files if re.fullmatch(r"(train|val|valid|test)\.txt", file.name)]
        references = [(file, split_named(file.stem), "", file.name) for file in lists]

    images: dict[Path, list[str]] = {}
    for file, split, base, text in references:
        for image in _images_at(reading, file, base, text):
            images.setdefault(image, []).append(split)
    if not images:
        return names, {image: [tree.place(image.parent).split] for image in tree.images}
    reading.leave_out((image for image in tree.images if image not in images), "no split names them")
    return names, images


def _data_files(tree: Tree) -> list[Path]:
    if tree.chosen:
        return [tree.chosen]
    files = ending(tree.files, ".yaml", ".yml")
    return [file for file in files if b"names" in file.read_bytes().replace(b"\0", b"")]


def _name_files(tree: Tree) -> list[Path]:
    return [file for file in tree.files if file.suffix == ".names" or file.name in _NAME_FILES]


def _is_labels(file: Path) -> bool:
    return file.name not in _NAME_FILES and not re.fullmatch(r"(train|val|valid|test|readme.*)\.txt", file.name, re.I)


def _read_data_file(file: Path) -> tuple[list[str], dict[str, Any]]:
    try:
        document = yaml.load(file.read_bytes(), yaml.BaseLoader)  # all text, so that a class may be called `no`
    except yaml.YAMLError as error:
        raise BadFile(f"is not valid YAML ({' '.join(str(error).split())})") from None
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(number)) for number in range(len(names))]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise BadFile("needs `names`: a list of the classes, or their numbers from 0 with a name each")
    if document.get("nc", str(len(names))) != str(len(names)):
        raise BadFile(f"says nc: {document['nc']}, but has {len(names)} names")
    return names, document


def _images_at(reading: Reading, file: Path, base: str, text: str) -> list[Path]:
    """The images of a folder, or those that a text file lists."""
    if not (path := _resolve(reading.tree, file.parent, base, text)):
        reading.report(file, f"names {text!r}, which is not there")
        return []
    if path.is_dir():
        return ending(walk(path), *IMAGE_SUFFIXES)
    images = []
    with reading.opening(path):
        for number, line in listed(path):
            if image := _resolve(reading.tree, path.parent, "", line):
                images.append(image)
            else:
                reading.report(path, f"the image {line[:200]!r} is missing", number)
    return images


def _resolve(tree: Tree, folder: Path, base: str, text: str) -> Path | None:
    """Data is moved more often than its paths are corrected, so what lies beside the file comes first."""
    written = written_path(text)
    literal = Path(os.path.normpath(folder / written_path(base) / written))
    parts = [part for part in written.parts if part not in ("..", "/")]
    tails = [folder.joinpath(*parts[start:]) for start in range(len(parts))]
    candidates = [literal] * literal.is_relative_to(tree.root) + tails[:1] + [literal] * (not tree.confined) + tails[1:]
    for path in candidates:
        if os.path.exists(path):  # noqa: PTH110, since pathlib raises on a name that is too long
            return path
        if not str(path).isascii() and path in tree.by_composed_path:
            return tree.by_composed_path[path]
    return None


def _label_folders(image: Path) -> list[Path]:
    before, found, after = f"{image.parent}/".rpartition("/images/")
    return [image.parent, *[Path(before + "/labels/" + after)] * bool(found)]
