"""COCO JSON: one file a split, with its images anywhere below the same folder."""

import codecs
import mmap
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import msgspec

from aerodet.data.dataset import Kind
from aerodet.data.formats.base import MOST_FAULTS_A_FILE, BadFile, Reading, Row
from aerodet.data.tree import Tree, composed, ending, split_named, written_path


class Image(msgspec.Struct):
    id: int | str
    file_name: str = ""
    filename: str = ""  # HIT-UAV's spelling
    width: float | None = None
    height: float | None = None

    @property
    def file(self) -> str:
        return self.file_name or self.filename


class Category(msgspec.Struct):
    id: int
    name: str | int


class Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: bool | int | None = 0
    ignore: bool | int | None = 0
    score: float | None = None


class Document(msgspec.Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation] | None = None
    annotation: list[Annotation] | None = None  # HIT-UAV's spelling


def parse[T](file: Path, kind: type[T]) -> T:
    """Only the fields of `kind` are built, so polygons cost neither time nor memory."""
    try:
        return msgspec.json.decode(file.read_bytes().removeprefix(codecs.BOM_UTF8), type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadFile(f"is not COCO JSON ({error})") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadFile(f"is not valid JSON in UTF-8 ({error})") from None


def find(tree: Tree) -> list[Path]:
    files = [file for file in ending([tree.chosen] if tree.chosen else tree.files, ".json") if _looks_like_coco(file)]
    # COCO's own folder also holds captions and keypoints.
    return [file for file in files if file.name.startswith("instances")] or files


def read(tree: Tree) -> Reading:
    reading = Reading(tree, categories={})
    by_name = defaultdict(list)
    for image in tree.images:
        by_name[composed(image.name).lower()].append(image)
    for file in find(tree) or ending([tree.chosen] if tree.chosen else tree.files, ".json"):
        with reading.opening(file):
            _read_file(reading, file, by_name)
    if not tree.chosen:
        used = {entry.image for entry in reading.entries}
        reading.leave_out((image for image in tree.images if image not in used), "no JSON file lists them")
    return reading


def _looks_like_coco(file: Path) -> bool:
    """Also a file that is cut off or in UTF-16, so that it gets a message and is not passed over."""
    if not file.stat().st_size:
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:

        def has(key: str) -> bool:
            return any(content.find(f'"{key}"'.encode(encoding)) >= 0 for encoding in ("utf-8", "utf-16-le"))

        return has("images") and any(map(has, ("file_name", "categories", "filename")))


def _read_file(reading: Reading, file: Path, by_name: dict[str, list[Path]]) -> None:
    document = parse(file, Document)
    annotations = document.annotation if document.annotations is None else document.annotations
    if annotations is None:
        reading.report(file, "has no annotations and was left out")
        return
    labels = {each.id: reading.label(str(each.name)) for each in sorted(document.categories, key=lambda each: each.id)}
    images = {str(image.id): image for image in document.images}
    if len(images) < len(document.images) or len(labels) < len(document.categories):
        raise BadFile("gives one id to two images or to two categories")

    by_image: dict[str, list[Annotation]] = defaultdict(list)
    for annotation in annotations:
        by_image[str(annotation.image_id)].append(annotation)
    for id in sorted(by_image.keys() - images.keys()):
        reading.report(file, f"the annotations of the image id {id}, which it does not list, were left out")
    for unknown in sorted({annotation.category_id for annotation in annotations} - labels.keys())[:MOST_FAULTS_A_FILE]:
        reading.report(file, f"its annotations have the unknown category id {unknown}", fatal=True)

    split = split_named(file.stem) or reading.tree.place(file.parent).split
    if reading.categories is not None and (split == "val" or not reading.categories):
        reading.categories = labels  # files may number their classes differently, and results are mostly for val
    for id, image in images.items():
        if path := _locate(reading, file, split, image.file, by_name):
            rows = [_row(each, labels[each.category_id]) for each in by_image[id] if each.category_id in labels]
            size = (image.width, image.height) if image.width and image.height else None
            reading.entries.append(reading.entry(path, file, rows, split)._replace(size=size, coco_id=id))


def _row(annotation: Annotation, label: int) -> Row:
    x, y, w, h = annotation.bbox
    kind = Kind.CROWD if annotation.iscrowd else Kind.DIFFICULT if annotation.ignore else Kind.OBJECT
    return x, y, x + w, y + h, label, kind, 0


def _locate(reading: Reading, file: Path, split: str, name: str, by_name: dict[str, list[Path]]) -> Path | None:
    """Of the images with this name: the one whose path ends most like it, in its split, and nearest to its labels."""
    written = written_path(name)
    candidates = by_name.get(written.name.lower(), [])
    if len(candidates) == 1 and len(written.parts) == 1:
        return candidates[0]

    def likeness(image: Path) -> tuple[int, bool, int]:
        ends_alike = _shared_start(map(composed, reversed(image.parts)), reversed(written.parts))
        return ends_alike, reading.tree.place(image.parent).split == split, _shared_start(image.parts, file.parts)

    ranked = sorted(candidates, key=likeness, reverse=True)
    if not ranked:
        reading.report(file, f"the image {name!r} is missing, so its labels were left out")
    elif len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
        reading.report(file, f"the image {name!r} could be {ranked[0]} or {ranked[1]}", fatal=True)
    else:
        return ranked[0]
    return None


def _shared_start(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))
