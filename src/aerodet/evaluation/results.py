"""Any tool's detections, as COCO JSON or as a folder of VisDrone result files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path, PurePath

import numpy as np

from aerodet import boxes as geometry
from aerodet.data.dataset import Dataset, Sample
from aerodet.data.formats import coco
from aerodet.data.formats.base import BadFile, listed
from aerodet.data.tree import IMAGE_SUFFIXES, ending, walk, written_path
from aerodet.errors import UserError
from aerodet.inference.runtime import Detections


def read_results(path: Path, data: Dataset, samples: Sequence[Sample], warn: Callable[[str], None]) -> list[Detections]:
    """One `Detections` for each sample."""
    if not path.exists():
        raise UserError(f"There is no file or folder {path} of predictions.")
    names = _Names(data, samples)
    if path.is_dir() or path.suffix.lower() == ".txt":
        files = ending(walk(path), ".txt") if path.is_dir() else [path]
        images = {file: names.by_path(file.with_suffix("")) for file in files}
        tables = [(image, _text_rows(file)) for file, image in images.items() if image is not None]
        strays, categories = len(files) - len(tables), data.categories
        if data.format == "visdrone":
            categories = categories | {0: -1}  # its toolkit passes over these
        elif data.format == "coco":
            categories = {number: label for number, (_, label) in enumerate(sorted(categories.items()), 1)}
    else:
        tables, strays, categories = _json_tables(path, data, names)

    by_image = dict(tables)
    if len(by_image) < len(tables):
        raise UserError(f"{path} has two sets of results for one image; keep those of one model only.")
    if strays and not tables:
        raise UserError(f"Nothing in {path} is named after an image of this split, such as {samples[0].name}.")
    if len(tables) < len(samples):
        warn(f"{len(samples) - len(tables):,} of the {len(samples):,} images have no results, and count as missed.")
    if strays:
        warn(f"The results for {strays:,} images that are not in this split were left out.")
    return [_detections(by_image.get(image, np.empty((0, 6))), categories, path) for image in range(len(samples))]


class _Names:
    """Finds the image that a result means."""

    def __init__(self, data: Dataset, samples: Sequence[Sample]) -> None:
        self.ids = {sample.coco_id: index for index, sample in enumerate(samples) if sample.coco_id}
        self.folders = {PurePath(sample.name).parent.name for sample in data.samples}
        self.stems: dict[str, list[tuple[tuple[str, ...], int]]] = defaultdict(list)
        for index, sample in enumerate(samples):
            name = PurePath(sample.name)
            self.stems[name.stem].append((name.parent.parts, index))
            if name.stem.isdecimal() and name.stem != (number := str(int(name.stem))):  # as tools write such a stem
                self.stems[number].append((name.parent.parts, index))

    def by_id(self, id: int | str) -> int | None:
        if self.ids and isinstance(id, int):
            return self.ids.get(str(id))
        return self.ids[str(id)] if str(id) in self.ids else self.by_file(str(id))

    def by_file(self, file: str) -> int | None:
        path = written_path(file)
        return self.by_path(path.with_suffix("") if path.suffix.lower() in IMAGE_SUFFIXES else path)

    def by_path(self, stem: PurePath) -> int | None:
        """Folders matter only among images that share a stem, and where the result names the data's folders."""
        stem = written_path(str(stem))
        candidates, given = self.stems.get(stem.name, []), set(stem.parent.parts)
        if given & self.folders or len(candidates) > 1:
            fitting = [(folders, index) for folders, index in candidates if given.issuperset(folders)]
            if len(fitting) > 1 or not given & self.folders:
                raise UserError(f"Several images are called {stem.name}; name results with their image's folder too.")
            candidates = fitting
        return candidates[0][1] if candidates else None


def _text_rows(file: Path) -> np.ndarray:
    """x, y, w, h, score and category, (n, 6)."""
    try:
        lines = listed(file)
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text; save it as UTF-8.") from None
    lines = [(number, text) for number, line in lines if (text := line.rstrip(", "))]
    try:
        return _numbers(text for _, text in lines) if lines else np.empty((0, 6))
    except ValueError:
        for number, text in lines:
            try:
                _numbers([text])
            except ValueError:
                raise UserError(
                    f"{file}, line {number}: expected x,y,w,h,score,category,-1,-1, but found {text[:80]!r}."
                ) from None
        raise


def _numbers(lines: Iterable[str]) -> np.ndarray:
    rows = np.loadtxt(lines, delimiter=",", comments=None, usecols=range(6), ndmin=2)
    if not np.isfinite(rows).all() or (rows[:, 5] % 1).any():
        raise ValueError
    return rows


def _json_tables(path: Path, data: Dataset, names: _Names) -> tuple[list[tuple[int, np.ndarray]], int, dict[int, int]]:
    """A list of results names images and classes by the data's numbers. A whole COCO file has names of its own."""
    try:
        parsed: list[coco.Annotation] | coco.Document = coco.parse(path, list[coco.Annotation] | coco.Document)  # type: ignore[arg-type]
    except BadFile as error:
        raise UserError(f"{path} {error}.") from None
    if isinstance(parsed, list):
        results, categories, find = parsed, data.categories, names.by_id
    else:
        results, files = parsed.annotations or [], {image.id: image.file for image in parsed.images}
        labels = {name: label for label, name in enumerate(data.classes)}
        categories = {each.id: labels.get(str(each.name), -1) for each in parsed.categories}
        if max(categories.values(), default=-1) < 0:
            raise UserError(f"None of the categories in {path} is among the data's ({', '.join(data.classes)}).")

        def find(id: int | str) -> int | None:
            return names.by_file(files.get(id, ""))

    rows = np.empty((len(results), 6))
    rows[:, :4] = np.fromiter(chain.from_iterable([each.bbox for each in results]), np.float64).reshape(-1, 4)
    rows[:, 4], rows[:, 5] = [each.score for each in results], [each.category_id for each in results]
    if not np.isfinite(rows).all():
        raise UserError(f"{path} has a result without a score, or with a box that is not made of numbers.")
    numbers: dict[int | str, int] = {}
    owner = np.array([numbers.setdefault(each.image_id, len(numbers)) for each in results], np.int64)
    parts = np.split(rows[np.argsort(owner, kind="stable")], np.bincount(owner).cumsum()[:-1])
    tables = [(image, part) for id, part in zip(numbers, parts, strict=False) if (image := find(id)) is not None]
    return tables, len(numbers) - len(tables), categories


def _detections(rows: np.ndarray, categories: dict[int, int], path: Path) -> Detections:
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    used, which = np.unique(rows[:, 5].astype(np.int64), return_inverse=True)
    if unknown := set(used.tolist()) - categories.keys():
        raise UserError(
            f"{path} has the category {min(unknown)}, but this data numbers its classes from {min(categories)} to "
            f"{max(categories)}; renumber the results."
        )
    labels = np.array([categories[number] for number in used.tolist()], np.int64)[which]
    sizes = rows[:, :4].clip(min=(-np.inf, -np.inf, 0, 0))
    return Detections(geometry.from_xywh(sizes), rows[:, 4], labels)[labels >= 0]
