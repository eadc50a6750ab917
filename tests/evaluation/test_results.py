"""`aerodet eval` on other tools' results."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import aerodet as api
from tests.helpers import aerodet_json, subset
from tests.writers import put, rows, write_coco, write_dota, write_uavdt, write_visdrone


@pytest.fixture(scope="module")
def data(demo):
    part = subset(demo, slice(2), slice(4))
    return replace(part, samples=[replace(s, marks=s.marks[abs(s.marks.labels - 1) <= 1]) for s in part.samples])


def perfect(samples, image_id=lambda index, sample: Path(sample.name).stem, category=lambda label: label + 1):
    return [
        {
            "image_id": image_id(index, sample),
            "category_id": category(label),
            "bbox": [x, y, r - x, b - y],
            "score": 0.9,
        }
        for index, sample in enumerate(samples)
        for x, y, r, b, label in rows(sample)
    ]


def ap(root, results, **options):
    return api.evaluate(root, predictions=put(root.parent / "results.json", json.dumps(results)), **options).ap


def test_visdrone_files_and_the_datas_own_protocol(data, tmp_path):
    root = write_visdrone(tmp_path / "set", data)
    put(next(root.glob("*-train/annotations/*")), "a fault in a split that is not scored")
    for sample in data.split("val"):
        lines = (f"{x},{y},{r - x},{b - y},0.5,{label + 1},-1,-1\r\n" for x, y, r, b, label in rows(sample))
        last = put(tmp_path / "results" / f"{Path(sample.name).stem}.txt", "\ufeff" + "".join(lines) + "\r\n")
    result = aerodet_json("eval", "--data", root, "--predictions", last.parent)
    assert [(each["protocol"], each["ap"]) for each in [result, *result["others"]]] == [("coco500", 1), ("visdrone", 1)]

    put(last, "1,2,3,4,0.5,1,-1,-1\n1;2;3")
    with pytest.raises(api.UserError, match="line 2"):
        api.evaluate(root, predictions=last.parent)
    last.unlink()
    assert 0.5 < api.evaluate(root, predictions=last.parent).ap < 0.9


def test_coco_results_use_the_datas_own_ids(data, tmp_path):
    root = write_coco(tmp_path / "set", data)
    results = perfect(data.split("val"), lambda index, _: 10 * index, lambda label: 2 * label)
    assert ap(root, results) == ap(root, results, protocol="coco") == pytest.approx(1)
    assert ap(root, []) == 0


def test_a_whole_coco_file_is_matched_by_names(data, tmp_path):
    document = json.loads((write_coco(tmp_path / "coco", data) / "annotations" / "instances_val2017.json").read_text())
    document["annotations"] = [annotation | {"score": 0.5} for annotation in document["annotations"]]
    assert ap(write_dota(tmp_path / "set", data), document, protocol="dota") == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"category": int}, "category 0"), ({"image_id": lambda index, _: index}, "named after an image")],
)
def test_numbers_that_do_not_fit_the_data_are_refused(data, tmp_path, options, message):
    root = write_visdrone(tmp_path / "set", data)
    assert ap(root, perfect(data.split("val"))) == 1
    with pytest.raises(api.UserError, match=message):
        ap(root, perfect(data.split("val"), **options))


def test_frames_of_another_sequence_are_not_taken_for_this_ones(data, tmp_path):
    root = write_uavdt(tmp_path / "set", data)
    val = perfect(data.split("val"), lambda index, _: f"M0102/img{index + 1:06}.jpg")
    train = perfect(data.split("train"), lambda index, _: f"M0101/img{index + 1:06}")
    assert ap(root, train + val, protocol="uavdt", split="train") == 1


def test_data_without_splits_is_scored_whole(data, tmp_path):
    root = write_visdrone(tmp_path / "set", replace(data, samples=[replace(s, split="all") for s in data.samples]))
    result = api.evaluate(root, predictions=put(tmp_path / "results.json", json.dumps(perfect(data.samples))))
    assert (result.split, result.images, result.ap) == ("all", 6, 1)
