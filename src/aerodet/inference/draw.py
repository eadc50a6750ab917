"""Pictures of detections."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from aerodet.inference.runtime import Detections, fitted_size, resize

FONT = cv2.FONT_HERSHEY_SIMPLEX
SMALLEST_PICTURE = 768
SHEET_CELL_WIDTH = 960

Colour = tuple[int, int, int]


def draw(
    image: np.ndarray,
    found: Detections,
    classes: Sequence[str],
    caption: str = "",
    *,
    greyed: np.ndarray | None = None,
    side: int | None = None,
    colours: Sequence[Colour] | None = None,
    inset: bool = False,
) -> np.ndarray:
    """Boxes coloured by class, and a legend below or `inset`. Text beside each box would bury objects this small.

    `side` is the picture's long side. Without it, only a small image is resized.
    """
    longest = max(image.shape[:2])
    side = side or longest * -(-SMALLEST_PICTURE // longest)
    picture, zoom = resize(image, fitted_size(image.shape[1], image.shape[0], side)), side / longest
    for x1, y1, x2, y2 in () if greyed is None else (greyed * zoom).round().astype(int).clip(0):
        picture[y1:y2, x1:x2] = picture[y1:y2, x1:x2] // 3 + 85
    colours = colours or [_colour(label) for label in range(len(classes))]
    unit = max(1, round(picture.shape[1] / 900))
    for box, label in zip((found.boxes * zoom).round().astype(int).tolist(), found.labels, strict=True):
        cv2.rectangle(picture, box[:2], box[2:], colours[label], unit)

    counts = zip(*np.unique(found.labels, return_counts=True), strict=True)
    words = [(f"{count} {classes[label]}", colours[label]) for label, count in counts]
    lines, x = [], picture.shape[1]
    for text, colour in [(caption, (255, 255, 255))] * bool(caption) + words:
        width = cv2.getTextSize(text, FONT, 0.5 * unit, unit)[0][0] + 14 * unit
        if x + width > picture.shape[1]:
            lines.append(np.full((22 * unit, picture.shape[1], 3), 24, np.uint8))
            x = 6 * unit
        cv2.putText(lines[-1], text, (x, 16 * unit), FONT, 0.5 * unit, colour, unit, cv2.LINE_AA)
        x += width
    covered = sum(map(len, lines)) if inset else 0
    return np.vstack([picture[: max(0, len(picture) - covered)], *lines])[: len(picture) if inset else None]


def spread(count: int, most: int) -> list[int]:
    """Up to `most` indices, evenly over `count`."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int)).tolist()


def sheet(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """The pictures two abreast."""
    width = min(SHEET_CELL_WIDTH, max(picture.shape[1] for picture in pictures))
    cells = [resize(picture, (width, max(1, picture.shape[0] * width // picture.shape[1]))) for picture in pictures]
    height = max(len(cell) for cell in cells)
    page = np.full((-(-len(cells) // 2) * height, min(len(cells), 2) * width, 3), 24, np.uint8)
    for index, cell in enumerate(cells):
        row, column = divmod(index, 2)
        page[row * height : row * height + len(cell), column * width : (column + 1) * width] = cell
    return page


def jpeg(picture: np.ndarray, quality: int = 95) -> bytes:
    _, content = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return content.tobytes()


def _colour(label: int) -> Colour:
    # Steps of the golden ratio keep the hues of any number of classes apart.
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb((0.15 + label * 0.618) % 1, 0.75, 1))
    return red, green, blue
