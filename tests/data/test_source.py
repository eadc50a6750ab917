"""Data files, joined sources, `check` and `push`."""

import json
import shutil
from dataclasses import replace

import cv2
import pytest

import aerodet as api
from aerodet.config.data import DataSpec
from aerodet.data.prepared import content_hash
from aerodet.platform.workspace import Workspace
from tests.helpers import aerodet, aerodet_json, read, subset
from tests.writers import put, write_coco, write_visdrone, write_yolo


def by_class(summary):
    return {name: sum(split.by_class[name] for split in summary.splits.values()) for name in summary.classes}


def test_classes_are_merged_renamed_dropped_or_ignored(small, tmp_path):
    before = api.check(write_coco(tmp_path, small))
    after = api.check(
        {"sources": [tmp_path], "classes": {"car": "auto", "bus": "auto", "person": None, "boat": "DontCare"}}
    )
    assert by_class(after) == {"auto": by_class(before)["car"] + by_class(before)["bus"]}
    regions = [summary.splits["val"].ignored_regions for summary in (before, after)]
    assert regions[1] == regions[0] + before.splits["val"].by_class["boat"]
    with pytest.raises(api.UserError, match="the nearest is 'car'"):
        api.check({"sources": [tmp_path], "classes": {"cars": "auto"}})


def test_a_data_file_joins_sources_by_class_name(demo, tmp_path):
    first, second = subset(demo, slice(3), slice(2)), subset(demo, slice(3, 5), slice(2, 3))
    write_coco(tmp_path / "one", first)
    write_yolo(tmp_path / "two", replace(second, classes=["Auto", "bus", "person", "ship"]))
    text = "\ufeffsources:\r\n  - one\r\n  - {path: two, format: yolo}\r\n\r\nclasses: {Auto: car} \r\n"
    data = read(put(tmp_path / "both.yaml", text))
    assert (data.format, data.classes) == ("joined", ["car", "bus", "person", "boat", "ship"])
    labels = {sample.digest: sample.labels.tolist() for sample in data.samples}
    assert labels[second.samples[0].digest] == [4 if label == 3 else label for label in second.samples[0].labels]
    assert len(labels) == 8
    assert "does not label ship" in data.problems[0].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source: [x]", "sources"),
        ("sources: [x]", "no folder or file"),
        ("sources: [d.yaml]", "names itself"),
        ("", "key"),
    ],
)
def test_a_faulty_data_file(tmp_path, text, message):
    with pytest.raises(api.UserError, match=message):
        read(put(tmp_path / "d.yaml", text))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/a/My Set.tar.gz", "My-Set"),
        ("/a/cars/data.yaml", "cars"),
        ("s3://b/x/annotations/val.json", "x"),
        ("/", "data"),
    ],
)
def test_the_default_name(path, name):
    assert DataSpec.of(path).name == name


def test_check_shows_counts_a_picture_and_every_problem(small, tmp_path, home):
    val = [replace(sample, marks=sample.marks[sample.marks.labels != 1]) for sample in small.split("val")]
    root = write_visdrone(tmp_path / "set", replace(small, samples=small.split("train") + val))
    summary = aerodet_json("check", root)
    assert (summary["format"], summary["splits"]["train"]["boxes"]) == ("visdrone", small.counts()["train"]["boxes"])
    assert sum(summary["splits"]["val"]["by_size"].values()) == summary["splits"]["val"]["boxes"]
    assert [problem["message"] for problem in summary["problems"]] == [
        "the class 'people' is missing from val, so it is not scored"
    ]
    assert cv2.imread(summary["picture"]).size

    for file in sorted(root.glob("*-train/annotations/*"))[:2]:
        put(file, "1,2,3")
    packed = shutil.make_archive(str(root), "gztar", tmp_path, "set")
    problems = json.loads(aerodet("check", packed, "--json", status=2).stdout)["problems"]
    assert [(problem["line"], problem["fatal"]) for problem in problems[:2]] == [(1, True)] * 2
    assert problems[0]["file"].startswith(f"{packed}/VisDrone2019-DET-train/annotations/")
    assert not list(home.glob("cache/unpacked-*"))


def test_sources_in_a_bucket_and_push(small, tmp_path, using, servers):
    root = write_yolo(tmp_path / "scenes", small)
    expected = content_hash(read(root))
    with pytest.raises(api.UserError, match="no bucket"):
        api.push(root)
    with using(servers):
        workspace = Workspace()
        for file in (file for file in root.rglob("*") if file.is_file()):
            workspace.store.upload(f"raw/{file.relative_to(tmp_path)}", file)
        workspace.store.upload("raw/scenes.zip", shutil.make_archive(str(root), "zip", root))
        pushed = aerodet_json("data", "push", root)
        assert pushed == {"uri": "s3://aerodet/datasets/scenes.yaml", "hash": expected}
        with workspace.reader() as reader:
            for uri in (pushed["uri"], "s3://aerodet/raw/scenes/", "s3://aerodet/raw/scenes.zip"):
                assert content_hash(reader.read(uri)) == expected
            workspace.store.write("raw/local.yaml", f"sources: [{root}]".encode())
            for key, message in [("raw/sce", "nothing at"), ("raw/local.yaml", "on this machine")]:
                with pytest.raises(api.UserError, match=message):
                    reader.read(f"s3://aerodet/{key}")
