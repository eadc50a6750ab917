import cv2
import numpy as np
import pytest

from aerodet.inference.runtime import ImageError, Predictor, suppress
from tests.helpers import detections_of


def finds_the_red_patch(pixels):
    assert pixels.shape[1] % 32 == pixels.shape[2] % 32 == 0
    rows, columns = np.nonzero((pixels[0, ..., 0] > 127) & (pixels[0, ..., 2] < 50))
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return np.array([[box]], np.float32), np.array([[[0.1, 0.8]]], np.float32)


PREDICTOR = Predictor(finds_the_red_patch, ["other", "red"], image_size=320, nms_iou=0.6, max_detections=10)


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
