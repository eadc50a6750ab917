import cv2
import numpy as np
import pytest

from aerodet.inference.runtime import ImageError, Predictor, Sizing, decode, spans, suppress
from tests.helpers import detections_of


def finds_the_red_patch(pixels):
    assert pixels.shape[1] % 32 == pixels.shape[2] % 32 == 0
    rows, columns = np.nonzero((pixels[0, ..., 0] > 127) & (pixels[0, ..., 2] < 50))
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return np.array([[box]], np.float32), np.array([[[0.1, 0.8]]], np.float32)


PREDICTOR = Predictor(finds_the_red_patch, ["other", "red"], Sizing(320, 4096, 1), nms_iou=0.6, max_detections=10)


@pytest.mark.parametrize(("width", "height"), [(1361, 765), (200, 150), (700, 2100)])
def test_boxes_come_back_in_the_originals_pixels(width, height):
    box = [width // 2, height // 3, width - 20, height - 30]
    image = np.zeros((height, width, 3), np.uint8)
    image[box[1] : box[3], box[0] : box[2], 2] = 255
    (record,) = PREDICTOR(cv2.imencode(".png", image)[1].tobytes()).records(PREDICTOR.classes)
    assert record["class_name"] == "red"
    assert [record[name] for name in ("x1", "y1", "x2", "y2")] == pytest.approx(box, abs=max(width, height) / 320)


@pytest.mark.parametrize("image", [b"", b"not an image", np.zeros((8, 8)), np.zeros((8, 8, 3), np.float32)])
def test_what_is_no_image_is_refused(image):
    with pytest.raises(ImageError):
        PREDICTOR(image)


def test_suppression_stays_within_a_class():
    boxes = [(0, 0, 10, 10), (1, 0, 11, 10), (1, 0, 11, 10), (6, 0, 16, 10)]
    kept = suppress(detections_of(boxes, [0.5, 0.9, 0.7, 0.6], [0, 0, 1, 0]), 0.6)
    assert kept.scores.tolist() == pytest.approx([0.9, 0.7, 0.6])


def finds_every_patch(pixels):
    _, _, stats, _ = cv2.connectedComponentsWithStats((pixels[0, ..., 0] > 200).astype(np.uint8))
    boxes = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]]).astype(np.float32)
    return boxes[None], np.full((1, len(boxes), 1), 0.9, np.float32)


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_large_image_is_seen_in_tiles_and_each_object_comes_back_once(scale):
    image = np.zeros((3300, 5000, 3), np.uint8)
    boxes = sorted([x, y, x + 60, y + 40] for x in range(4, 4900, 86) for y in range(2, 3200, 74))
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2] = 255
    found = Predictor(finds_every_patch, ["patch"], Sizing(640, 4096, scale), 0.6, max_detections=2000)(image)
    assert sorted(found.boxes.tolist()) == boxes


def test_tiles_cover_any_length():
    for length in range(1, 9000, 37):
        tiles = spans(length, 1536)
        assert (tiles[0].start, tiles[-1].stop) == (0, length)
        assert all(0 < tile.stop - tile.start <= 1536 and tile.start % 32 == 0 for tile in tiles)


def test_sixteen_bits_are_scaled_and_a_narrow_range_is_stretched():
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16)
    for pixels in (ramp * 257, 8000 + ramp):
        assert decode(cv2.imencode(".png", pixels)[1].tobytes())[..., 1].tolist() == ramp.tolist()
