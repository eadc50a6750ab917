"""Generated scenes that look like drone pictures, for trying the platform without any data."""

from pathlib import Path

import cv2
import numpy as np

from aerodet.data.dataset import Dataset, Kind
from aerodet.data.formats.base import Reading
from aerodet.data.ingest import ingest
from aerodet.data.tree import Tree

CLASSES = ["car", "bus", "person", "boat"]
IMAGES = {"train": 160, "val": 32}
WIDTH, HEIGHT = 384, 256
SEED = 2019
IGNORED = -1
VEHICLE_SIZES = {"car": (19, 9), "bus": (36, 12), "boat": (26, 10)}

Colour = tuple[int, int, int]  # blue, green, red, as OpenCV draws
FIELDS: list[Colour] = [(70, 118, 84), (88, 132, 112), (96, 136, 150), (62, 100, 70)]
ROOFS: list[Colour] = [(78, 92, 150), (128, 128, 134), (104, 112, 126)]
PAINT: list[Colour] = [(235, 235, 235), (50, 50, 205), (200, 110, 40), (185, 185, 190)]
CLOTHES: list[Colour] = [(40, 40, 240), (240, 90, 200), (30, 150, 255), (250, 220, 60)]
GLASS: Colour = (60, 46, 38)


def generate_demo(folder: Path) -> Dataset:
    """Write the scenes into `folder`. They are the same every time."""
    reading = Reading(Tree(folder), classes={name: label for label, name in enumerate(CLASSES)})
    for number, split in enumerate(split for split, count in IMAGES.items() for _ in range(count)):
        scene = _Scene(np.random.default_rng([SEED, number]))
        path = folder / f"generated-{split}-{number:03}.jpg"
        path.write_bytes(cv2.imencode(".jpg", scene.photograph())[1].tobytes())
        rows = [
            (x1, y1, x2, y2, label, Kind.REGION if label == IGNORED else Kind.OBJECT, 0)
            for (x1, y1, x2, y2), label in zip(scene.boxes, scene.labels, strict=True)
        ]
        reading.entries.append(reading.entry(path, path, rows, split))
    return ingest("generated", reading)


class _Scene:
    """Fields, houses and trees; a river with boats; roads with traffic; people; sometimes an unlabelled car park."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.image = np.full((HEIGHT, WIDTH, 3), self._any(FIELDS), np.uint8)
        self.boxes: list[np.ndarray] = []
        self.labels: list[int] = []
        self._land()
        river = self._strip((140, 104, 58), 46)
        roads = [self._strip((84, 84, 88), 36, marked=True) for _ in range(2)]
        ground = self.image.copy()
        if rng.random() < 0.25:
            self._car_park()
        for _ in range(4):
            self._vehicle("boat", river, ground, (140, 104, 58))
        for kind in ["bus"] * 3 + ["car"] * 10:
            self._vehicle(kind, roads[rng.integers(2)], ground, (84, 84, 88))
        for _ in range(6):
            self._person()

    def photograph(self) -> np.ndarray:
        light = cv2.resize(self.rng.uniform(0.8, 1.1, (4, 6)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        grain = self.rng.normal(0, 4, (HEIGHT, WIDTH, 1))
        return (cv2.GaussianBlur(self.image, (3, 3), 0.5) * light[..., None] + grain).clip(0, 255).astype(np.uint8)

    def _any(self, colours: list[Colour]) -> Colour:
        return colours[self.rng.integers(len(colours))]

    def _spot(self) -> np.ndarray:
        return self.rng.uniform((0, 0), (WIDTH, HEIGHT))

    def _fill(self, corners: np.ndarray, colour: Colour) -> None:
        cv2.fillConvexPoly(self.image, np.round((corners - 0.5) * 16).astype(np.int32), colour, cv2.LINE_AA, shift=4)

    def _land(self) -> None:
        angle = self.rng.uniform(0, np.pi)
        for _ in range(8):
            length, width = self.rng.uniform(60, 200, 2)
            self._fill(_rectangle(self._spot(), length, width, angle), self._any(FIELDS))
        for _ in range(5):
            length, width = self.rng.uniform(26, 54, 2)
            roof = _rectangle(self._spot(), length, width, angle)
            self._fill(roof + 3, (44, 58, 48))
            self._fill(roof, self._any(ROOFS))
        for _ in range(18):
            centre = self._spot().astype(int).tolist()
            cv2.circle(self.image, centre, int(self.rng.integers(5, 12)), (40, 78, 44), -1, cv2.LINE_AA)

    def _strip(self, colour: Colour, width: int, marked: bool = False) -> tuple[np.ndarray, float]:
        centre = self.rng.uniform((0.2 * WIDTH, 0.2 * HEIGHT), (0.8 * WIDTH, 0.8 * HEIGHT))
        angle = self.rng.uniform(0, np.pi)
        self._fill(_rectangle(centre, 3 * WIDTH, width, angle), colour)
        for along in range(-WIDTH, WIDTH, 24) if marked else ():
            self._fill(_rectangle(centre + _turn(np.array([along, 0]), angle), 9, 0.4, angle), (150, 150, 150))
        return centre, angle

    def _claim(self, outline: np.ndarray, label: int) -> bool:
        """Label an object, unless it would leave the picture or touch another."""
        box = np.concatenate([outline.min(0), outline.max(0)])
        inside = (box[:2] > 0).all() and (box[2:] < (WIDTH, HEIGHT)).all()
        if not inside or any((box[:2] < other[2:]).all() and (other[:2] < box[2:]).all() for other in self.boxes):
            return False
        self.boxes.append(box)
        self.labels.append(label)
        return True

    def _car_park(self) -> None:
        centre = self._spot()
        if self._claim(lot := _rectangle(centre, 64, 26, 0), IGNORED):
            self._fill(lot, (84, 84, 88))
            for along in range(-24, 25, 12):
                self._draw("car", _rectangle(centre + np.array([along, 0]), 19, 9, np.pi / 2))

    def _vehicle(self, kind: str, strip: tuple[np.ndarray, float], ground: np.ndarray, surface: Colour) -> None:
        middle, angle = strip
        centre = middle + _turn(np.array([self.rng.uniform(-170, 170), self.rng.choice([-9, 9])]), angle)
        length, width = np.multiply(VEHICLE_SIZES[kind], self.rng.uniform(0.9, 1.15))
        outline = _rectangle(centre, length, width, angle + np.pi * self.rng.integers(2))
        if kind == "boat":
            outline = _part(outline, [(0, 0), (0.6, 0), (1, 0.5), (0.6, 1), (0, 1)])
        x, y = centre.clip(0, (WIDTH - 1, HEIGHT - 1)).astype(int)
        if tuple(ground[y, x]) == surface and self._claim(outline, CLASSES.index(kind)):
            self._draw(kind, outline)

    def _draw(self, kind: str, outline: np.ndarray) -> None:
        if kind == "boat":
            self._fill(outline, (225, 232, 236))
            self._fill((outline + outline.mean(0)) / 2, (70, 110, 160))
            return
        self._fill(outline, (40, 200, 240) if kind == "bus" else self._any(PAINT))
        for start, end in [(0.88, 0.92)] if kind == "bus" else [(0.2, 0.24), (0.62, 0.7)]:
            self._fill(_part(outline, [(start, 0.2), (end, 0.2), (end, 0.8), (start, 0.8)]), GLASS)

    def _person(self) -> None:
        centre = self._spot()
        if self._claim(body := _rectangle(centre, 8, 10, 0), CLASSES.index("person")):
            shoulders = [(0.5, 0), (0.9, 0.2), (1, 0.6), (0.8, 1), (0.2, 1), (0, 0.6), (0.1, 0.2)]
            self._fill(_part(body, shoulders), self._any(CLOTHES))
            self._fill(_rectangle(centre - (0, 2), 1.5, 1.5, 0), (30, 30, 40))


def _turn(points: np.ndarray, angle: float) -> np.ndarray:
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _rectangle(centre: np.ndarray, length: float, width: float, angle: float) -> np.ndarray:
    return centre + _turn(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (length / 2, width / 2), angle)


def _part(rectangle: np.ndarray, points: list[tuple[float, float]]) -> np.ndarray:
    """Points given as shares of a rectangle's length and width."""
    return rectangle[0] + np.array(points) @ (rectangle[[1, 3]] - rectangle[0])
