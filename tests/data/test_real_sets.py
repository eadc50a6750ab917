"""Public data sets as they are published. Where there are only labels, the images are stand-ins."""

import csv
import io
import shutil
import tarfile
from functools import cache

from PIL import Image

from aerodet.data.dataset import Kind
from tests.helpers import read
from tests.writers import put


@cache
def blank(width, height):
    Image.new("L", (width, height)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def stand_in(path, width, height):
    put(path, blank(width, height) + str(path).encode())  # no two are the same file


def left_out(data):
    return sum("left out" in problem.message for problem in data.problems)


def test_all_of_visdrones_labels(real_data, tmp_path):
    with tarfile.open(real_data / "visdrone-annotations.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    (root,) = tmp_path.iterdir()
    for row in csv.DictReader((root / "image_sizes.csv").read_text().splitlines()):
        image = root / f"VisDrone2019-DET-{row['split']}" / "images" / f"{row['stem']}.jpg"
        stand_in(image, int(row["width"]), int(row["height"]))
    data = read(root)
    assert [split["images"] for split in data.counts().values()] == [6471, 548, 1610]
    assert [split["boxes"] for split in data.counts().values()][:2] == [343_205 - 5, 38_759]  # 1 flat, 4 doubled
    rows = [line.split(",") for path in root.glob("*/annotations/*") for line in path.read_text().split()]
    assert sum(len(sample.marks) for sample in data.samples) + left_out(data) == sum(row[5] != "11" for row in rows)


def test_the_visdrone_subset(real_data):
    assert [split["images"] for split in read(real_data / "visdrone").counts().values()] == [480, 137]


def test_uavdt(real_data, tmp_path):
    root = shutil.copytree(real_data / "uavdt", tmp_path / "uavdt")
    rows = [
        (file.name[:5], int(line.partition(",")[0]))
        for file in root.rglob("*_gt_*.txt")
        for line in file.read_text().split()
    ]
    for sequence, frame in set(rows):
        stand_in(root / "UAV-benchmark-M" / sequence / f"img{frame:06}.jpg", 1024, 540)
    data = read(root)
    assert sum(len(sample.marks) for sample in data.samples) + left_out(data) == len(rows)
    splits = {sample.name[:5]: sample.split for sample in data.samples}
    assert len({(sample.name[:5], sample.split) for sample in data.samples}) == 4
    assert (splits["M0205"], splits["M0208"], {splits["M0101"], splits["M0207"]}) == ("test", "test", {"train", "val"})


def test_dota(real_data):
    kinds = [kind for sample in read(real_data / "dota").samples for kind in sample.marks.kinds]
    assert (len(kinds), kinds.count(Kind.DIFFICULT)) == (600, 6)


def test_both_forms_of_hit_uav_give_the_same_boxes(real_data):
    def boxes(form):
        data = read(real_data / "hit-uav" / form)
        names = [*data.classes, "region"]
        return sorted(
            (sample.split, sample.name, names[label], box)
            for sample in data.samples
            for box, label in zip(sample.marks.boxes.tolist(), sample.marks.labels, strict=True)
        )

    assert boxes("normal_json") == boxes("normal_xml")
    assert len(boxes("normal_xml")) == 203


def test_roboflows_data_yaml(real_data, tmp_path):
    shutil.copy(real_data / "roboflow" / "data.yaml", tmp_path)
    for split in ("train", "valid", "test"):
        stand_in(tmp_path / split / "images" / "a_jpg.rf.1f.jpg", 64, 64)
        put(tmp_path / split / "labels" / "a_jpg.rf.1f.txt", "7 0.5 0.5 0.25 0.25")
    data = read(tmp_path / "data.yaml")
    assert (data.splits, data.classes[data.samples[0].labels[0]]) == (["train", "val", "test"], "TNK")
