"""A model as a function from images to detections."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from .detections import VOTER_SHARE, Detections, suppress, vote
from .engines import Engine, open_engine
from .images import SIDE_MULTIPLE, Image, Pixels, opened, pad, resize
from .tiles import Sizing, Tile, stitch

CARD_FILE = "model.json"
DEFAULT_CONFIDENCE = 0.25
CANDIDATES_PER_DETECTION = 10
LEAST_SIDE = 0.01
LIGHT_GFLOPS = 50
"""A heavier network gains nothing from a graph for each shape, and would need much memory for them."""


@dataclass(frozen=True)
class Predictor:
    engine: Engine
    classes: list[str]
    sizing: Sizing
    nms_iou: float
    max_detections: int
    """In each tile."""
    vote: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    side_multiple: int = SIDE_MULTIPLE

    @classmethod
    def of(cls, engine: Engine, settings: dict[str, Any]) -> Self:
        settings = settings | {"sizing": Sizing(**settings["sizing"])}
        return cls(engine, **settings)

    @classmethod
    def from_folder(cls, folder: str | Path, engine: str | Engine | None = None) -> Self:
        card = json.loads(Path(folder, CARD_FILE).read_bytes())
        if not isinstance(engine, Engine):
            usual_side = card["predictor"]["sizing"]["image_size"] if card["gflops"] < LIGHT_GFLOPS else 0
            engine = open_engine(Path(folder, card["graph"]), engine or os.environ.get("AERODET_ENGINE"), usual_side)
        return cls.of(engine, card["predictor"])

    def __call__(self, image: Image, confidence: float | None = None) -> Detections:
        """Detect objects in an image file, given as its bytes or its path, or in RGB bytes (h, w, 3)."""
        with opened(image, self.sizing.long_side) as pixels:
            return self.detect(pixels, confidence)

    def detect(self, pixels: Pixels, confidence: float | None = None) -> Detections:
        confidence = self.confidence if confidence is None else confidence
        if not 0 <= confidence <= 1:
            raise ValueError(f"confidence runs from 0 to 1, not {confidence}")
        original = pixels.width, pixels.height
        size = self.sizing.of(*original)
        scale = np.divide(size * 2, original * 2)
        # Tiles of one shape go together, so that none is padded for another's sake.
        tiles = sorted(self.sizing.tiles(size), key=_shape)
        found: list[Detections] = []
        for _, alike in groupby(tiles, _shape):
            while batch := list(islice(alike, self.engine.batch)):
                found += self._in_tiles(pixels, batch, scale, confidence)
        whole = stitch(tiles, found, self.nms_iou) if len(tiles) > 1 else found[0]
        return replace(whole, boxes=(whole.boxes / scale).clip(0, original * 2).astype(np.float32))

    def stream(self, images: Iterable[Image], confidence: float | None = None) -> Iterator[Detections]:
        """The same for many images, in their order and in bounded memory. Decoding, network and NMS overlap."""
        return self.overlapped(lambda predictor, image: predictor(image, confidence), images)

    def overlapped[Item, Outcome](
        self, work: Callable[[Self, Item], Outcome], items: Iterable[Item]
    ) -> Iterator[Outcome]:
        """What `work` makes of each item, in order. It is called from as many threads as keep the engine busy."""
        items = iter(items)
        first = list(islice(items, 2))
        if self.engine.threads == 1 or len(first) < 2:
            yield from (work(self, item) for item in chain(first, items))
            return
        shared = replace(self, engine=self.engine._replace(network=self.engine.streaming or self.engine.network))
        pending: deque[Future[Outcome]] = deque()
        with ThreadPoolExecutor(self.engine.threads) as pool:
            for item in chain(first, items):
                pending.append(pool.submit(work, shared, item))
                if len(pending) > 2 * self.engine.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _in_tiles(self, pixels: Pixels, tiles: list[Tile], scale: np.ndarray, confidence: float) -> list[Detections]:
        """In the resized image's pixels. That image is never made, since it can be as large as the original."""
        size, zoom = _shape(tiles[0]), scale * pixels.reduction
        windows = [(tile.view / zoom + 0.5).astype(int) for tile in tiles]
        for window in windows:
            window[2:] = np.maximum(window[2:], window[:2] + 1)
        views = (resize(pixels.array[y1:y2, x1:x2], size) for x1, y1, x2, y2 in windows)
        inputs = np.stack([pad(view, self.side_multiple) for view in views])
        results = []
        for window, boxes, scores in zip(windows, *self.engine.network(inputs), strict=True):
            found = self._best(boxes, scores, size, confidence)
            stretch = np.tile((window[2:] - window[:2]) / size, 2)
            results.append(replace(found, boxes=(found.boxes * stretch + np.tile(window[:2], 2)) * zoom))
        return results

    def _best(self, boxes: np.ndarray, scores: np.ndarray, size: tuple[int, int], confidence: float) -> Detections:
        """The best pairs of a box and a class that survive NMS. A box may come with several classes."""
        flat = scores.ravel()
        best = np.flatnonzero(flat >= confidence * (VOTER_SHARE if self.vote else 1))
        most = CANDIDATES_PER_DETECTION * self.max_detections
        if len(best) > most:
            best = np.sort(best[np.argpartition(flat[best], -most)[-most:]])
        labels, places = np.divmod(best, scores.shape[1])
        corners = boxes.T[places].clip(0, size * 2)
        candidates = Detections(corners, flat[best], labels)[(corners[:, 2:] - corners[:, :2] > LEAST_SIDE).all(1)]
        kept = suppress(candidates[candidates.scores >= confidence], self.nms_iou)[: self.max_detections]
        if self.vote:
            kept = vote(kept, candidates)
        return kept[kept.scores >= confidence]


def _shape(tile: Tile) -> tuple[int, int]:
    return int(tile.view[2] - tile.view[0]), int(tile.view[3] - tile.view[1])
