"""One reader for each format. `find` gives the files by which a format is recognised, and `read` all that it holds."""

from types import ModuleType

from aerodet.config.data import Format
from aerodet.data.formats import coco, dota, uavdt, visdrone, voc, yolo
from aerodet.data.tree import Tree
from aerodet.errors import UserError

READERS: dict[Format, ModuleType] = {
    "visdrone": visdrone,
    "uavdt": uavdt,
    "dota": dota,
    "coco": coco,
    "yolo": yolo,
    "voc": voc,
}


def recognise(tree: Tree, shown: str) -> Format:
    if tree.chosen:
        return "coco" if tree.chosen.suffix.lower() == ".json" else "yolo"
    found = {format: files[0] for format, reader in READERS.items() if (files := reader.find(tree))}
    if len(found) > 1:
        examples = " and ".join(f"{format} ({file.relative_to(tree.root)})" for format, file in found.items())
        raise UserError(f"{shown} holds labels in several formats, {examples}; choose one with --format.")
    if not found:
        raise UserError(
            f"{shown} holds no labels laid out as {', '.join(READERS)}; if they are there, name their --format."
        )
    return next(iter(found))
