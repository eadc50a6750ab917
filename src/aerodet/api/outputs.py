"""The forms in which `predict` writes what it finds."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from aerodet import boxes as geometry
from aerodet.data.media import Frame, Media, fact
from aerodet.data.tree import DRAWN_SUFFIX, DRAWN_VIDEO_SUFFIX
from aerodet.errors import AerodetError, UserError
from aerodet.files import staged
from aerodet.inference.draw import draw, jpeg
from aerodet.inference.runtime import Detections, opened

LARGEST_PICTURE = 8192
COCO_FILE = "predictions.json"
_COCO_START = '{"info": {"description": "aerodet predictions"}, "annotations": ['


class Found(NamedTuple):
    frame: Frame
    detections: Detections
    width: int
    height: int


@dataclass
class Output:
    out: Path
    classes: list[str]
    caption: str

    def check(self, media: Media) -> None:
        """Refuse to replace anything but earlier predictions."""
        for stem, uses in Counter(file.name.with_suffix("") for file in media.files).items():
            if uses > 1:
                raise UserError(f"{uses} files differ only in their suffix, and would share the name {stem}.")

    def make(self, found: Found) -> Any:
        """The slow part, which several threads do at once. `add` then gets what it returns, in order."""

    def add(self, found: Found, made: Any) -> None:
        pass

    @contextmanager
    def writing(self) -> Iterator[None]:
        yield

    def _write(self, name: Path, content: bytes) -> None:
        (self.out / name).parent.mkdir(parents=True, exist_ok=True)
        (self.out / name).write_bytes(content)


class Pictures(Output):
    def make(self, found: Found) -> np.ndarray | None:
        frame, detections, side = found.frame, found.detections, max(found.width, found.height)
        with opened(frame.image, lambda _: min(side, LARGEST_PICTURE)) as pixels:
            shown = replace(detections, boxes=detections.boxes / pixels.reduction)
            limit = LARGEST_PICTURE if side > LARGEST_PICTURE else None
            # A video's frames must all have one size, so their legend lies on the picture.
            picture = draw(pixels.array, shown, self.classes, self.caption, side=limit, inset=frame.number > 0)
        if frame.number:
            return cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        self._write(frame.output(DRAWN_SUFFIX), jpeg(picture))
        return None

    def add(self, found: Found, made: np.ndarray) -> None:
        if found.frame.number == 1:
            self._open.close()
            target = self._open.enter_context(staged(self.out / found.frame.name.with_suffix(DRAWN_VIDEO_SUFFIX)))
            rate = fact(found.frame.file, cv2.CAP_PROP_FPS) or 25
            self._writer = cv2.VideoWriter(str(target), cv2.VideoWriter.fourcc(*"mp4v"), rate, made.shape[1::-1])
            self._open.callback(self._writer.release)
            if not self._writer.isOpened():
                raise AerodetError(
                    f"No video of {made.shape[1]}×{made.shape[0]} can be written; choose another format."
                )
        if found.frame.number:
            self._writer.write(made)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with ExitStack() as self._open:
            yield


class _TextFiles(Output):
    row: str

    def table(self, found: Found) -> np.ndarray:
        raise NotImplementedError

    def is_result(self, line: bytes) -> bool:
        """Tells a result from a label, whose file has the same name."""
        raise NotImplementedError

    def check(self, media: Media) -> None:
        super().check(media)
        for file in media.files:
            target = self.out / file._replace(number=int(file.file in media.videos)).output(".txt")
            if target.exists() and not all(map(self.is_result, target.read_bytes().splitlines())):
                raise UserError(f"{target} is not a result file, and would be replaced; give another output folder.")

    def make(self, found: Found) -> None:
        table = self.table(found)
        self._write(found.frame.output(".txt"), (self.row * len(table) % tuple(table.ravel().tolist())).encode())


class VisDroneFiles(_TextFiles):
    row = "%.2f,%.2f,%.2f,%.2f,%.6f,%d,-1,-1\n"

    def table(self, found: Found) -> np.ndarray:
        each = found.detections
        return np.column_stack([geometry.to_xywh(each.boxes), each.scores, each.labels + 1])

    def is_result(self, line: bytes) -> bool:
        return line.endswith(b",-1,-1")


class YoloFiles(_TextFiles):
    row = "%d %.6f %.6f %.6f %.6f %.6f\n"

    def table(self, found: Found) -> np.ndarray:
        each = found.detections
        boxes = each.boxes / ((found.width, found.height) * 2)
        return np.column_stack([each.labels, (boxes[:, :2] + boxes[:, 2:]) / 2, geometry.sizes(boxes), each.scores])

    def is_result(self, line: bytes) -> bool:
        return len(line.split()) == 6


class CocoFile(Output):
    """A whole COCO file, so that it names its images and classes."""

    def check(self, media: Media) -> None:
        if (target := self.out / COCO_FILE).exists():
            with target.open("rb") as file:
                if file.read(len(_COCO_START)) != _COCO_START.encode():
                    raise UserError(f"{target} is not aerodet's, and would be replaced; give another output folder.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._images: list[dict[str, Any]] = []
        self._count = 0
        with staged(self.out / COCO_FILE) as path, path.open("w") as self._file:
            self._file.write(_COCO_START)
            yield
            categories = [{"id": number, "name": name} for number, name in enumerate(self.classes, 1)]
            self._file.write(f'],\n"images": {json.dumps(self._images)},\n"categories": {json.dumps(categories)}}}\n')

    def add(self, found: Found, made: None) -> None:
        frame, each, image = found.frame, found.detections, len(self._images) + 1
        name = frame.output(".jpg") if frame.number else frame.name
        self._images.append({"id": image, "file_name": name.as_posix(), "width": found.width, "height": found.height})
        rows = zip(geometry.to_xywh(each.boxes).tolist(), each.scores.tolist(), each.labels.tolist(), strict=True)
        for (x, y, w, h), score, label in rows:
            self._count += 1
            ids = {"id": self._count, "image_id": image, "category_id": label + 1, "iscrowd": 0}
            place = {"bbox": [round(number, 2) for number in (x, y, w, h)], "area": round(w * h, 1)}
            self._file.write(f"{',' * (self._count > 1)}\n{json.dumps(ids | place | {'score': round(score, 6)})}")


OUTPUTS: dict[str, type[Output]] = {"picture": Pictures, "visdrone": VisDroneFiles, "coco": CocoFile, "yolo": YoloFiles}
