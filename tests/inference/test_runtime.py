import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from aerodet.inference.runtime import Engine, ImageError, Predictor, Sizing, decode, suppress
from aerodet.inference.runtime.tiles import spans
from tests.helpers import detections_of


def finds_the_red_patch(pixels):
    assert pixels.shape[1] % 32 == pixels.shape[2] % 32 == 0
    rows, columns = np.nonzero((pixels[0, ..., 0] > 127) & (pixels[0, ..., 2] < 50))
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return np.array([[box]], np.float32).mT, np.array([[[0.1, 0.8]]], np.float32).mT


PREDICTOR = Predictor(Engine(finds_the_red_patch), ["other", "red"], Sizing(320, 4096, 1), 0.6, max_detections=10)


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


def voting(boxes, scores, confidence):
    engine = Engine(lambda pixels: (np.array([boxes], np.float32).mT, np.array([scores], np.float32).mT))
    predictor = Predictor(engine, ["a", "b"], Sizing(128, 4096, 1), 0.5, max_detections=1000, vote=True)
    return predictor(np.zeros((128, 128, 3), np.uint8), confidence)


def test_boxes_that_agree_are_averaged_and_a_lone_one_loses_score():
    boxes = [(10, 10, 30, 30), (12, 10, 32, 30), (8, 10, 28, 29), (10, 10, 30, 30), (10, 60, 30, 80)]
    found = voting(boxes, [(0.9, 0), (0.6, 0), (0.2, 0), (0, 0.3), (0.8, 0)], 0.25)
    weight = 0.6 / 0.9 * (18 / 22) ** 2  # the third scores too little to vote, and the fourth is of another class
    shift = 2 * weight / (1 + weight)
    np.testing.assert_allclose(found.boxes, [(10 + shift, 10, 30 + shift, 30), boxes[4]], rtol=1e-5)
    np.testing.assert_allclose(found.scores, [0.9 * ((1 + weight) / 3) ** 0.5, 0.8 / 3**0.5], rtol=1e-5)


@pytest.mark.parametrize("confidence", [0.1, 0.4, 1])
def test_with_voting_a_higher_confidence_only_leaves_boxes_out(confidence):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 100, (400, 2))
    boxes, scores = np.hstack([corners, corners + rng.uniform(15, 25, (400, 2))]), rng.random((400, 2)) ** 3
    every, fewer = voting(boxes, scores, 0), voting(boxes, scores, confidence)
    assert len(every) > len(fewer)
    np.testing.assert_allclose(fewer.boxes, every.boxes[every.scores >= confidence], rtol=1e-5)


def finds_every_patch(pixels):
    stats = [cv2.connectedComponentsWithStats((tile[..., 0] > 200).astype(np.uint8))[2][1:] for tile in pixels]
    boxes = [np.hstack([each[:, :2], each[:, :2] + each[:, 2:4]]).astype(np.float32) for each in stats]
    return [each.T for each in boxes], [np.full((1, len(each)), 0.9, np.float32) for each in boxes]


def patch_finder(scale=1):
    return Predictor(Engine(finds_every_patch, threads=3), ["patch"], Sizing(640, 4096, scale), 0.6, 2000)


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_large_image_is_seen_in_tiles_and_each_object_comes_back_once(scale):
    image = np.zeros((3300, 5000, 3), np.uint8)
    boxes = sorted([x, y, x + 60, y + 40] for x in range(4, 4900, 86) for y in range(2, 3200, 74))
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2] = 255
    assert sorted(patch_finder(scale)(image).boxes.tolist()) == boxes


@pytest.mark.parametrize("seed", range(12))
def test_an_object_of_any_size_on_a_seam_or_a_corner_gives_one_box(seed):
    rng, image = np.random.default_rng(seed), np.zeros((3000, 4200, 3), np.uint8)
    boxes = []
    for x, y in [(spans(4200, 1536)[0].high, spans(3000, 1536)[0].high), (spans(4200, 1536)[2].high, 300)]:
        left, top, right, bottom = np.exp(rng.uniform(1, 6.5, 4)).astype(int).tolist()
        boxes.append([x - left, max(0, y - top), x + right, y + bottom])
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2] = 255
    assert sorted(patch_finder()(image).boxes.tolist()) == boxes


def test_a_stream_keeps_its_order_and_reads_only_a_little_ahead():
    taken = []

    def images():
        for left in range(0, 600, 10):
            taken.append(left)
            image = np.zeros((64, 640, 3), np.uint8)
            image[8:16, left : left + 8] = 255
            yield image

    for index, found in enumerate(patch_finder().stream(images())):
        assert found.boxes[0, 0] == 10 * index
        assert len(taken) <= index + 8


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_that_is_decoded_at_a_reduced_size_gives_the_boxes_of_its_upright_self(orientation):
    image = np.zeros((901, 1403, 3), np.uint8)
    image[100:300, 900:1300, 0] = 255
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", exif=exif)
    expected = PREDICTOR(decode(file.getvalue())).boxes
    assert PREDICTOR(file.getvalue()).boxes == pytest.approx(expected, abs=5)


def test_a_cut_off_file_and_one_past_the_limit_are_refused():
    noise = np.random.default_rng(0).integers(255, size=(800, 800, 3), dtype=np.uint8)
    content = cv2.imencode(".jpg", noise)[1].tobytes()
    with pytest.raises(ImageError, match="not a readable"):
        PREDICTOR(content[: len(content) // 2])
    with pytest.raises(ImageError, match="60,000×60,000 pixels"):
        PREDICTOR(content.replace(b"\x08\x03\x20\x03\x20", b"\x08\xea\x60\xea\x60", 1))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "BMP"])
def test_pillows_pixel_limit_neither_applies_nor_changes(format, monkeypatch):
    Image.new("RGB", (64, 64), "red").save(file := io.BytesIO(), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert len(PREDICTOR(file.getvalue())) == 1
    assert Image.MAX_IMAGE_PIXELS == 100


def test_tiles_cover_any_length():
    for length in range(1, 9000, 37):
        tiles = spans(length, 1536)
        assert (tiles[0].start, tiles[-1].stop) == (0, length)
        assert all(0 < tile.stop - tile.start <= 1536 and tile.start % 32 == 0 for tile in tiles)


def test_sixteen_bits_are_scaled_and_a_narrow_range_is_stretched():
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16)
    for pixels in (ramp * 257, 8000 + ramp):
        assert decode(cv2.imencode(".png", pixels)[1].tobytes())[..., 1].tolist() == ramp.tolist()
