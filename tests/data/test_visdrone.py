import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from aerodet.data.prepared import content_hash
from aerodet.data.source import read_source
from aerodet.errors import UserError
from aerodet.inference.runtime import decode

CLEAN = "10,20,30,15,1,4,0,0\n50,5,20,20,0,0,0,0\n1,1,5,5,0,11,0,0\n"


@pytest.fixture
def split(tmp_path):
    folder = tmp_path / "set" / "VisDrone2019-DET-val"
    (folder / "images").mkdir(parents=True)
    (folder / "annotations").mkdir()
    Image.effect_noise((100, 60), 50).save(folder / "images" / "a.jpg")
    (folder / "annotations" / "a.txt").write_text(CLEAN)
    return folder


def read(split):
    return read_source(split.parent, split)


def test_objects_and_ignored_regions_are_told_apart(split):
    data = read(split)
    (sample,) = data.samples
    assert (sample.width, sample.height, data.classes[sample.labels[0]]) == (100, 60, "car")
    assert (sample.boxes.tolist(), sample.ignored.tolist()) == ([[10, 20, 40, 35]], [[50, 5, 70, 25]])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",\n\n"),
        CLEAN.replace(",", " , "),
        CLEAN.strip(),
    ],
)
def test_labels_as_people_save_them_give_the_clean_result(split, text):
    clean = content_hash(read(split))
    (split / "annotations" / "a.txt").write_bytes(text.encode())
    for litter in ("images/._a.jpg", "images/.DS_Store", "annotations/._a.txt"):
        (split / litter).write_bytes(b"\0\5")
    assert content_hash(read(split)) == clean


def test_an_empty_file_is_an_image_without_objects(split):
    (split / "annotations" / "a.txt").write_text("\n")
    assert read(split).counts() == {"val": {"images": 1, "boxes": 0}}


def test_faulty_boxes_are_left_out_and_named_by_line(split):
    (split / "annotations" / "a.txt").write_text(CLEAN + "5,5,9,0,1,1,0,0\n200,5,9,9,1,1,0,0\n10,20,30,15,1,4,0,0\n")
    data = read(split)
    assert len(data.samples[0].boxes) == 1
    assert [(problem.line, problem.message.split()[2]) for problem in data.problems] == [
        (4, "has"),
        (5, "lies"),
        (6, "repeats"),
    ]


@pytest.mark.parametrize(
    "row", ["0 0.5 0.5 0.1 0.1", "1,2,3", ",20,30,15,1,4,0,0", "1,2,3,4,1,12,0,0", "1,2,nan,4,1,1,0,0", "x,y,w,h,s,c"]
)
def test_a_row_that_cannot_be_read_is_named(split, row):
    (split / "annotations" / "a.txt").write_text(CLEAN + row)
    with pytest.raises(UserError, match=r"a\.txt, line 4"):
        read(split)


def test_a_missing_label_file_is_not_taken_for_an_empty_image(split):
    (split / "annotations" / "a.txt").unlink()
    with pytest.raises(UserError, match=r"has no a\.txt"):
        read(split)


def test_a_cut_off_image_is_named(split):
    image = split / "images" / "a.jpg"
    image.write_bytes(image.read_bytes()[:1500])
    with pytest.raises(UserError, match=r"a\.jpg cannot be read"):
        read(split)


def test_a_val_image_is_kept_out_of_train(split):
    shutil.copytree(split, split.with_name("VisDrone2019-DET-train"))
    data = read(split)
    assert data.splits == ["val"]
    assert "same image as a.jpg in val" in data.problems[0].message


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


def test_the_real_subset_is_read_whole(real_data, tmp_path):
    data = read_source(real_data / "visdrone", tmp_path)
    rows = [line.split(",") for path in real_data.glob("visdrone/*/annotations/*") for line in path.read_text().split()]
    kept = sum(len(sample.boxes) + len(sample.ignored) for sample in data.samples)
    assert kept + len(data.problems) == sum(row[5] != "11" for row in rows)
    assert [count["images"] for count in data.counts().values()] == [480, 137]
