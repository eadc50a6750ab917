"""VisDrone2019-DET: its folders, its annotation rows and its result rows."""

import re
from pathlib import Path

import numpy as np

from aerodet import boxes as geometry
from aerodet.data.dataset import Dataset, Problem
from aerodet.data.ingest import IGNORED, IMAGE_SUFFIXES, Entry, files_in, ingest, visible
from aerodet.errors import UserError
from aerodet.inference.runtime import Detections

CLASSES = ["pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor"]
OTHERS = 11


def find_splits(root: Path) -> dict[str, Path]:
    """The folders that hold images/ and annotations/: `root` itself, or those up to two levels below it."""
    folders = [root] if _holds_split(root) else sorted([*root.glob("*/"), *root.glob("*/*/")])
    splits: dict[str, Path] = {}
    for folder in folders:
        if not _holds_split(folder) or not all(map(visible, folder.relative_to(root).parts)):
            continue
        words = re.split(r"[^a-z]+", folder.name.lower())
        named = [split for split in ("train", "val", "test") if any(word.startswith(split) for word in words)]
        if len(named) != 1 and folder != root:
            raise UserError(f"The name of {folder} should say whether it is the train, val or test split.")
        split = named[0] if len(named) == 1 else "val"
        if split in splits:
            raise UserError(f"Both {splits[split]} and {folder} are a {split} split; keep one of them in {root}.")
        splits[split] = folder
    return splits


def read_visdrone(splits: dict[str, Path]) -> Dataset:
    entries, problems = [], []
    for split, folder in splits.items():
        label_files = {path.stem: path for path in files_in(folder / "annotations", {".txt"})}
        images = files_in(folder / "images", IMAGE_SUFFIXES)
        if not images:
            raise UserError(f"{folder / 'images'} holds no images.")
        for image in images:
            if image.stem not in label_files:
                raise UserError(
                    f"{image} has no {image.stem}.txt of its own in {folder / 'annotations'}; "
                    "an empty file marks an image without objects."
                )
            entries.append(_entry(image, split, label_files.pop(image.stem)))
        problems += [Problem(str(path), None, "has no image and was left out") for path in label_files.values()]
    return ingest("visdrone", CLASSES, entries, problems)


def write_results(path: Path, detections: Detections) -> None:
    """One image's result file. Categories count from 1."""
    rows = np.column_stack([geometry.to_xywh(detections.boxes), detections.scores, detections.labels + 1])
    np.savetxt(path, rows, fmt="%.2f,%.2f,%.2f,%.2f,%.6f,%d,-1,-1")


def holds_results(path: Path) -> bool:
    """Tells a result file from a label file, which has the same name."""
    return all(row.endswith(b",-1,-1") for row in path.read_bytes().split())


def read_results(path: Path) -> Detections:
    """One image's result file, without the categories that are never scored."""
    rows, _ = _read_rows(path)
    rows = rows[(rows[:, 5] >= 1) & (rows[:, 5] < OTHERS)]
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    return Detections(geometry.from_xywh(rows[:, :4]), rows[:, 4], rows[:, 5].astype(np.int64) - 1)


def _holds_split(folder: Path) -> bool:
    return (folder / "images").is_dir() and (folder / "annotations").is_dir()


def _entry(image: Path, split: str, label_file: Path) -> Entry:
    rows, lines = _read_rows(label_file)
    scored = rows[:, 5] != OTHERS  # "others" is never scored and shields nothing
    rows, lines = rows[scored], lines[scored]
    labels = np.where((rows[:, 5] == 0) | (rows[:, 4] == 0), IGNORED, rows[:, 5] - 1)
    return Entry(image, split, label_file, geometry.from_xywh(rows[:, :4]), labels, lines)


def _read_rows(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """x, y, w, h, score and category, (n, 6), and each row's line number."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    rows, lines = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if not (content := line.rstrip(", \t")):
            continue
        try:
            x, y, w, h, score, category, *rest = map(float, content.split(","))
            if len(rest) > 2 or category not in range(OTHERS + 1) or not abs(x + y + w + h + score) < 1e9:
                raise ValueError
        except ValueError:
            raise UserError(
                f"{path}, line {number}: expected the numbers x,y,w,h,score,category,truncation,occlusion "
                f"with a category from 0 to {OTHERS}, but found {line[:80]!r}."
            ) from None
        rows.append((x, y, w, h, score, category))
        lines.append(number)
    return np.array(rows).reshape(-1, 6), np.array(lines, np.int64)
