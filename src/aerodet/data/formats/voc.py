"""Pascal VOC: one XML file an image, and perhaps lists of each split in `ImageSets`."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from aerodet.data.dataset import Kind
from aerodet.data.formats.base import BadFile, Entry, Reading, Row, listed
from aerodet.data.tree import IMAGE_SUFFIXES, Tree, composed, ending, split_named, written_path

_TRUTHS = {"0": False, "false": False, "unspecified": False, "": False, "1": True, "true": True}
_LISTS = ("trainval", "train", "val", "valid", "test")


def find(tree: Tree) -> list[Path]:
    files = _xml_files(tree)
    return files if any(b"<annotation" in file.read_bytes().replace(b"\0", b"") for file in files[:20]) else []


def read(tree: Tree) -> Reading:
    reading = Reading(tree, declared=False)
    pairs = reading.paired(_xml_files(tree))
    reading.leave_out((image for image in tree.images if image not in pairs), "no XML file has the same stem")
    splits = _listed_splits(reading, {composed(image.stem) for image in pairs})
    unlisted = {image for image in pairs if splits and composed(image.stem) not in splits}
    reading.leave_out(sorted(unlisted), "no list in ImageSets names them")
    for image, file in pairs.items():
        if image not in unlisted:
            with reading.opening(file):
                entry = _entry(reading, image, file)
                for split in splits.get(composed(image.stem), [entry.split]):
                    reading.entries.append(entry._replace(split=split))
    return reading


def _xml_files(tree: Tree) -> list[Path]:
    return [file for file in ending(tree.files, ".xml") if not file.name.endswith(".aux.xml")]  # GDAL's side files


def _listed_splits(reading: Reading, stems: set[str]) -> dict[str, list[str]]:
    """The splits that name each image."""
    files = reading.tree.under("imagesets", ".txt")
    files = [file for file in files if file.parent.name.lower() not in ("layout", "segmentation", "action")]
    lists: dict[str, set[str]] = {}
    for file in (file for file in files if file.stem.lower() in _LISTS):
        with reading.opening(file):
            for number, line in listed(file):
                name = written_path(line)
                stem = name.stem if name.suffix.lower() in IMAGE_SUFFIXES else name.name
                if stem in stems:
                    lists.setdefault(stem, set()).add(file.stem.lower())
                else:
                    reading.report(file, f"{line[:80]!r} is not an image with labels, and was left out", number)
    return {stem: sorted(map(split_named, names - {"trainval"} or names)) for stem, names in lists.items()}


def _entry(reading: Reading, image: Path, file: Path) -> Entry:
    root, lines = _parse(file)
    rows: list[Row] = []
    for element in root.findall("object"):
        try:
            x1, y1, x2, y2 = (float(_text(element, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax"))
            kind = Kind.DIFFICULT if _TRUTHS[_text(element, "difficult").lower()] else Kind.OBJECT
            if not (name := _text(element, "name")):
                raise ValueError
            rows.append((x1, y1, x2, y2, reading.label(name), kind, lines[element]))
        except (ValueError, KeyError):
            message = (
                "an object needs a name, a bndbox with the numbers xmin, ymin, xmax and ymax, and difficult 0 or 1"
            )
            reading.report(file, message, lines[element], fatal=True)
    width, height = _text(root, "size/width"), _text(root, "size/height")
    size = (int(width), int(height)) if width.isdecimal() and height.isdecimal() else None
    return reading.entry(image, file, rows)._replace(size=size)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _parse(file: Path) -> tuple[Element, dict[Element, int]]:
    """The document, and the line of each element, which ElementTree's own parser does not keep."""
    parser, builder, lines = expat.ParserCreate(), TreeBuilder(), {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, builder.end, builder.data
    try:
        parser.Parse(file.read_bytes(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise BadFile(f"is not valid XML ({error})") from None
    if (root := builder.close()).tag != "annotation":
        raise BadFile(f"is not Pascal VOC, which starts with <annotation> and not <{root.tag}>")
    return root, lines
