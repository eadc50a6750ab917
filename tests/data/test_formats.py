import json
import shutil
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from aerodet.data.dataset import Kind, Marks
from aerodet.errors import UserError
from tests.helpers import read, subset, with_marks
from tests.writers import WRITERS, put, write_coco, write_dota, write_visdrone, write_voc, write_yolo

LABEL_FILES = (".txt", ".json", ".xml", ".yaml")


@pytest.fixture(scope="module")
def data(demo):
    """With three classes, which every format can hold, and an ignored region in each image."""
    region = Marks(np.array([[3, 4, 30, 40]], np.float32), np.array([-1]), np.array([Kind.REGION], np.uint8))
    part = subset(demo, slice(3), slice(2))
    samples = [replace(s, marks=Marks.join([s.marks[s.marks.labels < 3], region])) for s in part.samples]
    return replace(part, classes=["a", "b", "c"], samples=[with_marks(s, boxes=s.marks.boxes.round()) for s in samples])


def table(data):
    def marks(sample):
        return sorted(np.column_stack([sample.marks.boxes, sample.marks.labels, sample.marks.kinds]).tolist())

    return {sample.digest: (sample.split, sample.width, sample.height, marks(sample)) for sample in data.samples}


def messages(data, fatal):
    return " | ".join(str(problem) for problem in data.problems if problem.fatal == fatal)


@pytest.mark.parametrize("format", WRITERS)
def test_every_format_is_recognised_and_gives_the_same_table(data, format, tmp_path):
    found = read(WRITERS[format](tmp_path, data))
    assert (found.format, found.problems) == (format, [])
    assert table(found) == table(data)


@pytest.mark.parametrize("format", WRITERS)
def test_files_as_people_save_them_give_the_clean_table(data, format, tmp_path):
    named = [replace(s, name=f"vol n°{n}. été v1.2.JPG") for n, s in enumerate(data.samples)]
    root = WRITERS[format](tmp_path / "my data.v2", replace(data, samples=named))
    for file in [file for file in root.rglob("*") if file.is_file()]:
        if file.suffix in LABEL_FILES:
            text = file.read_text().replace("\n", " \r\n\r\n")
            put(file, "\ufeff" + (text.replace(",", " , ") if file.suffix == ".txt" else text))
        else:
            file.rename(file.with_name(unicodedata.normalize("NFD", file.name)))  # as macOS does
        for litter in (file.with_name(f"._{file.name}"), file.with_name(".DS_Store"), root / "__MACOSX" / file.name):
            put(litter, b"\0\5\26\7")
    found = read(shutil.make_archive(str(tmp_path / "packed"), "zip", tmp_path, root.name))
    assert found.problems == []
    assert table(found) == table(read(root)) == table(data)


@pytest.mark.parametrize("format", WRITERS)
def test_labels_without_an_image_are_reported(data, format, tmp_path):
    max(WRITERS[format](tmp_path, data).rglob("*.jpg")).unlink()
    found = read(tmp_path)
    assert len(found.samples) == 4
    assert "left out" in messages(found, fatal=False)


@pytest.mark.parametrize("format", ["visdrone", "uavdt", "dota", "coco", "yolo"])
def test_utf16_is_named_as_the_cause(data, format, tmp_path):
    file = min(file for file in WRITERS[format](tmp_path, data).glob("*/**/*") if file.suffix in (".txt", ".json"))
    put(file, file.read_text().encode("utf-16"))
    assert "UTF-8" in messages(read(tmp_path), fatal=True)


def test_two_formats_in_one_folder_need_a_choice(data, tmp_path):
    write_voc(write_coco(tmp_path, data), data)
    with pytest.raises(UserError, match=r"several formats, coco .* and voc"):
        read(tmp_path)
    assert table(read({"sources": [{"path": tmp_path, "format": "coco"}]})) == table(data)


def test_a_named_format_is_found_in_unusual_folders(data, tmp_path):
    for folder in write_dota(tmp_path, data).glob("*/labelTxt"):
        folder.rename(folder.with_name("gt"))
    with pytest.raises(UserError, match="--format"):
        read(tmp_path)
    assert table(read({"sources": [{"path": tmp_path, "format": "dota"}]})) == table(data)


def test_crowd_and_difficult_boxes_keep_their_class_and_are_no_targets(data, tmp_path):
    edits = {
        "coco": ("*.json", '"bbox"', '"iscrowd": 1, "bbox"', Kind.CROWD),
        "voc": ("*.xml", "<difficult>0", "<difficult>1", Kind.DIFFICULT),
        "dota": ("*.txt", " 0\n", " 1\n", Kind.DIFFICULT),
    }
    for format, (pattern, old, new, kind) in edits.items():
        for file in WRITERS[format](tmp_path / format, data).rglob(pattern):
            put(file, file.read_text().replace(old, new))
        sample, original = read(tmp_path / format).samples[0], data.samples[0]
        assert (len(sample.boxes), len(sample.masked)) == (0, len(original.marks))
        assert sample.marks[sample.marks.kinds == kind].labels.tolist() == original.labels.tolist()


def test_one_coco_file_can_be_the_data(data, tmp_path):
    found = read(write_coco(tmp_path, data) / "annotations" / "instances_val2017.json")
    assert (found.counts(), found.problems) == ({"val": data.counts()["val"]}, [])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda document: document["annotations"][0].update(category_id=77), "unknown category id 77"),
        (lambda document: document["annotations"][1].update(bbox=[1, 2]), "annotations[1].bbox"),
        (lambda document: document["images"][0].update(width=256, height=384), "EXIF rotation"),
        (lambda document: document["images"][0].update(width=768, height=512), "resized"),
        (lambda document: document["images"][0].update(id=10), "one id to two"),
    ],
)
def test_coco_faults_that_would_make_the_result_wrong(data, tmp_path, edit, message):
    file = write_coco(tmp_path, data) / "annotations" / "instances_val2017.json"
    edit(document := json.loads(file.read_text()))
    put(file, json.dumps(document))
    assert message in messages(read(tmp_path), fatal=True)


def test_voc_names_the_line_of_a_fault(data, tmp_path):
    file = min(write_voc(tmp_path, data).glob("Annotations/*"))
    lines = file.read_text().splitlines()
    lines[2] = lines[2].replace("<xmin>", "<xmin>1,")
    put(file, "\n".join(lines))
    assert f"{file}, line 3" in messages(read(tmp_path), fatal=True)


@pytest.fixture
def yolo_labels(data, tmp_path):
    return min(write_yolo(tmp_path / "set", data).glob("train/labels/*"))


def test_yolo_polygons_are_read_as_their_enclosing_box(yolo_labels):
    put(yolo_labels, "1 0.25 0.5 0.5 0.25 0.75 0.5 0.5 0.75\n2 0 0 0.5 0 0.25 0.5\n")
    assert read(yolo_labels.parents[2] / "data.yaml").samples[0].boxes.tolist() == [
        [96, 64, 288, 192],
        [0, 0, 192, 128],
    ]


@pytest.mark.parametrize("row", ["9 0.5 0.5 0.1 0.1", "0 120 80 30 30", "0 0,5 0,5 0,1 0,1", "0 0.5 0.5 0.1 0.1 0.9"])
def test_yolo_rows_that_are_unknown_or_ambiguous(yolo_labels, row):
    put(yolo_labels, f"\n{row}\n")
    assert f"{yolo_labels}, line 2" in messages(read(yolo_labels.parents[2]), fatal=True)


def test_yolo_takes_an_image_without_labels_for_empty_and_says_so(yolo_labels):
    yolo_labels.unlink()
    found = read(yolo_labels.parents[2])
    assert (len(found.samples), len(found.samples[0].marks)) == (5, 0)
    assert "without objects" in messages(found, fatal=False)


@pytest.mark.parametrize(
    ("place", "paths"),
    [
        ("set", "path: /content/gone\ntrain: train/images\nval: [valid/images]"),
        ("set", "train: C:\\data\\train\\images\nval: /content/x/valid/images"),
        ("elsewhere", "path: ../set\ntrain: train/images\nval: valid/images"),
    ],
)
def test_yolo_paths_that_are_stale_or_lead_elsewhere(data, tmp_path, place, paths):
    write_yolo(tmp_path / "set", data)
    found = read(put(tmp_path / place / "data.yaml", paths + "\nnames: {0: no, 1: 2, 2: on, 3: DontCare}"))
    assert (table(found), found.classes) == (table(data), ["no", "2", "on"])


def test_darknets_layout(data, tmp_path):
    write_yolo(source := tmp_path / "source", data)
    for split in ("train", "valid"):
        for file in source.glob(f"{split}/*/*"):
            put(tmp_path / "set" / "obj" / file.name, file.read_bytes())
        put(
            tmp_path / "set" / f"{split}.txt", "".join(f"data/obj/{f.name}\n" for f in source.glob(f"{split}/images/*"))
        )
    put(tmp_path / "set" / "obj.names", "a\nb\nc\nDontCare\n")
    assert table(read(tmp_path / "set")) == table(data)


def test_images_of_a_split_without_labels_are_reported(data, tmp_path):
    put(write_visdrone(tmp_path, data) / "VisDrone2019-DET-test-challenge" / "images" / "x.jpg", b"")
    assert "no labels were found" in messages(read(tmp_path), fatal=False)
