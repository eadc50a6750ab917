"""The checks that all formats share, shown on VisDrone's."""

import io
import os
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import aerodet
from aerodet.data import images
from aerodet.data.dataset import Kind
from aerodet.errors import UserError
from aerodet.inference.runtime import decode
from tests.helpers import read
from tests.writers import put

CLEAN = "10,20,30,15,1,4,0,0\n50,5,20,20,0,0,0,0\n1,1,5,5,0,11,0,0\n"


@pytest.fixture
def split(tmp_path):
    folder = tmp_path / "set" / "VisDrone2019-DET-val"
    put(folder / "annotations" / "a.txt", CLEAN)
    (folder / "images").mkdir()
    Image.effect_noise((100, 60), 50).save(folder / "images" / "a.jpg")
    return folder


def refusal(data):
    with pytest.raises(UserError) as raised:
        read(data).require_usable()
    return str(raised.value)


def test_objects_ignored_regions_and_crowds_are_told_apart(split):
    put(split / "annotations" / "a.txt", CLEAN + "1,1,9,9,0,2,0,0\n")
    data = read(split)
    (sample,) = data.samples
    assert (sample.width, sample.height, sample.split, data.classes[sample.labels[0]]) == (100, 60, "val", "car")
    assert (sample.boxes.tolist(), sample.ignored.tolist()) == ([[10, 20, 40, 35]], [[50, 5, 70, 25]])
    assert (sample.marks.kinds[-1], len(sample.masked)) == (Kind.CROWD, 2)


def test_an_empty_file_is_an_image_without_objects(split):
    put(split / "annotations" / "a.txt", "\n")
    assert read(split).counts() == {"val": {"images": 1, "boxes": 0}}


def test_faulty_boxes_are_named_by_line(split):
    faulty = "5,5,9,0,1,1,0,0\n200,5,9,9,1,1,0,0\n10,20,30,15,1,4,0,0,\n90,5,20,9,1,1,0,0\n"
    put(split / "annotations" / "a.txt", CLEAN + faulty)
    data = read(split)
    assert len(data.samples[0].boxes) == 2
    found = [(problem.line, problem.message.split()[2], problem.fatal) for problem in data.problems]
    assert found == [(4, "has", False), (5, "lies", False), (6, "repeats", False), (7, "reaches", False)]


@pytest.mark.parametrize(
    "row", ["0 0.5 0.5 0.1 0.1", "1,2,3", ",20,30,15,1,4,0,0", "1,2,3,4,1,12,0,0", "1,2,nan,4,1,1,0,0", "x,y,w,h,s,c"]
)
def test_a_row_that_cannot_be_read_stops_the_run(split, row):
    put(split / "annotations" / "a.txt", CLEAN + row)
    assert "a.txt, line 4" in refusal(split)


def test_a_missing_label_file_is_not_taken_for_an_empty_image(split):
    Image.effect_noise((9, 9), 50).save(split / "images" / "b.jpg")
    assert "has no b.txt" in refusal(split)


def test_two_images_cannot_share_a_label_file(split):
    Image.effect_noise((9, 9), 50).save(split / "images" / "a.png")
    assert "same stem" in refusal(split)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp"])
def test_a_cut_off_image_stops_scoring_and_is_left_out_of_training(split, suffix):
    Image.effect_noise((100, 60), 50).save(image := split / "images" / f"b{suffix}")
    put(image, image.read_bytes()[:1500])
    put(split / "annotations" / "b.txt", CLEAN)
    assert f"b{suffix}: cannot be read" in refusal(split)
    data = read(split.rename(split.with_name("train")))
    assert [(len(data.samples), problem.fatal) for problem in data.problems] == [(1, False)]


def test_a_val_image_is_kept_out_of_train(split):
    shutil.copytree(split, split.with_name("VisDrone2019-DET-train"))
    data = read(split.parent)
    assert data.splits == ["val"]
    assert "same image as a.jpg in val" in data.problems[0].message


def test_limits_on_pixels_and_boxes(split):
    put(split / "annotations" / "a.txt", CLEAN * 60_000)
    assert "limit of 100,000 boxes" in refusal(split)

    Image.new("L", (8, 8)).save(file := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + file.getvalue()[24:29]
    claim = file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]
    put(split / "images" / "a.jpg", claim)
    assert "30,000×30,000 pixels are more than the limit" in refusal(split)


def test_an_image_is_decoded_once_and_an_edit_is_noticed(split, home, monkeypatch):
    decoded, real = [], images._upright_size
    monkeypatch.setattr(images, "_upright_size", lambda data: decoded.append(data) or real(data))
    assert aerodet.check(split) == aerodet.check(split)
    assert len(decoded) == 1

    before = (image := split / "images" / "a.jpg").stat()
    put(image, bytes(before.st_size))
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not aerodet.check(split).usable


@pytest.mark.parametrize("suffix", [".JPG", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_preparing_and_predicting_turn_an_image_alike(split, orientation, suffix):
    (split / "images" / "a.jpg").unlink()
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = np.zeros((60, 100, 3), np.uint8)
    pixels[:20, :30] = 255
    Image.fromarray(pixels).save(split / "images" / f"a{suffix}", exif=exif)
    (sample,) = read(split).samples
    decoded = decode(sample.location.read())
    assert decoded.shape == (sample.height, sample.width, 3) == ((100, 60, 3) if orientation > 4 else (60, 100, 3))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(sample.location.read()))))
    assert np.abs(decoded.astype(int) - upright).mean() < 2


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", ".bmp"), ("LA", ".png"), ("P", ".png"), ("RGBA", ".tif"), ("I;16", ".tif"), ("F", ".tif"), ("CMYK", ".jpg")],
)
def test_grey_deep_and_transparent_images(split, mode, suffix):
    (split / "images" / "a.jpg").unlink()
    grey = np.tile(np.linspace(0, 255, 100).round().astype(np.uint8), (60, 1))
    Image.fromarray(grey).convert(mode).save(split / "images" / f"a{suffix}")
    (sample,) = read(split).samples
    assert np.abs(decode(sample.location.read()) - grey[..., None].astype(int)).mean() < 2
