from dataclasses import replace

import numpy as np
import pytest

from aerodet.boxes import SIZES
from aerodet.data.dataset import Kind
from aerodet.evaluation.coco import coco_aps
from aerodet.evaluation.matching import ANY_SIZE, Matching
from aerodet.evaluation.predictions import from_parquet, to_parquet
from aerodet.evaluation.protocols import score
from aerodet.evaluation.results import read_results
from aerodet.evaluation.rules import TEN_IOUS
from tests.helpers import detections_of, read, sample_of
from tests.reference import coco500_by_pycocotools

CLASSES = ["a", "b", "c"]


def random_case(seed, detections):
    rng = np.random.default_rng(seed)

    def boxes(count, largest=120):
        corners = rng.integers(0, 400, (count, 2))
        return np.hstack([corners, corners + rng.integers(4, largest, (count, 2))])

    samples, predictions = [], []
    for count in (30, 0, 12, 3):
        sample = sample_of(boxes(count), rng.integers(3, size=count), boxes(3, 200))
        near = np.repeat(sample.boxes, 3, axis=0) + rng.integers(-1, 2, (3 * count, 4))
        found = np.vstack([near, boxes(detections)])
        labels = [*np.repeat(sample.labels, 3), *rng.integers(3, size=detections)]
        order = rng.permutation(len(found))
        samples.append(sample)
        predictions.append(
            detections_of(found[order], np.sort(rng.random(len(found)))[::-1], [labels[i] for i in order])
        )
    return samples, predictions


@pytest.mark.parametrize("seed", range(4))
def test_coco500_equals_pycocotools_under_its_rules(seed):
    samples, predictions = random_case(seed, detections=600)
    result = score(samples, from_parquet(to_parquet(samples, predictions)), CLASSES)
    assert (result.ap, result.ap50) == pytest.approx(coco500_by_pycocotools(samples, predictions, 3), abs=1e-9)


def test_the_protocols_agree_where_their_rules_do():
    samples, predictions = random_case(0, detections=20)
    samples = [replace(sample, marks=sample.marks[sample.marks.kinds != Kind.REGION]) for sample in samples]
    default, coco = score(samples, predictions, CLASSES), score(samples, predictions, CLASSES, "coco")
    assert default.by_class == pytest.approx(coco.by_class)
    assert default.by_size == pytest.approx(coco.by_size)


@pytest.mark.parametrize("protocol", ["coco", "coco500"])
def test_figures_by_class_and_size(protocol):
    small, large = (0, 0, 10, 10), (100, 100, 300, 300)
    result = score([sample_of([small, large], [0, 1])], [detections_of([large], labels=[1])], CLASSES, protocol)
    assert result.by_class == pytest.approx({"a": 0, "b": 1, "c": None})
    assert result.by_size == pytest.approx({"small": 0, "medium": None, "large": 1})
    assert score([sample_of([small])], [detections_of()], CLASSES, protocol).ap == 0


def test_a_box_half_in_the_union_of_ignored_regions_is_deleted():
    regions = [(100, 0, 103, 10), (102, 0, 105, 10)]
    sample = sample_of([(0, 0, 10, 10)], ignored=regions)
    assert score([sample], [detections_of([(100, 0, 110, 10), (0, 0, 10, 10)])], CLASSES).ap == pytest.approx(1)
    assert score([sample], [detections_of([(100, 0, 111, 10), (0, 0, 10, 10)])], CLASSES).ap == pytest.approx(0.5)


def test_the_cap_is_raised_for_a_crowded_image_and_named():
    boxes = [(10 * x, 10 * y, 10 * x + 8, 10 * y + 8) for x in range(30) for y in range(20)]
    result = score([sample_of(boxes)], [detections_of(boxes)], CLASSES)
    assert (result.protocol, result.ap) == ("coco600", pytest.approx(1))


def test_dropping_the_weakest_boxes_never_raises_ap():
    samples, predictions = random_case(1, detections=50)
    aps = [score(samples, [p[p.scores >= least] for p in predictions], CLASSES).ap for least in (0, 0.3, 0.6, 0.9)]
    assert aps == sorted(aps, reverse=True)


@pytest.mark.parametrize("seed", range(25))
def test_the_matcher_equals_pycocotools_with_crowds_ties_and_empty_images(seed):
    rng = np.random.default_rng(seed)

    def boxes(count):  # on a coarse grid, so that IoUs tie with each other and with thresholds
        corners = 16 * rng.integers(-1, 4, (count, 2))
        return np.hstack([corners, corners + 16 * rng.integers(1, rng.integers(3, 9), (count, 2))])

    samples, predictions = [], []
    for objects, detections in [(25, 60), (0, 5), (6, 0), (0, 0), *rng.integers(30, size=(2, 2))]:
        kinds = rng.choice([Kind.OBJECT, Kind.CROWD, Kind.DIFFICULT], objects, p=[0.8, 0.1, 0.1])
        samples.append(sample_of(boxes(objects), rng.integers(2, size=objects), kinds=kinds))
        scores = np.sort(rng.integers(1, 6, detections))[::-1] / 5
        predictions.append(detections_of(boxes(detections), scores, rng.integers(3, size=detections).tolist()))
    matching = Matching(samples, predictions, 3)
    own = [matching.aps(TEN_IOUS, size) for size in (ANY_SIZE, *SIZES.values())]
    np.testing.assert_allclose(own, coco_aps(samples, predictions, 3), atol=1e-12)


def test_an_image_that_is_drawn_twice_counts_as_two_copies():
    samples, predictions = random_case(2, detections=30)
    weights = np.array([2, 1, 0, 3])
    drawn = np.repeat(np.arange(4), weights)
    copies = Matching([samples[i] for i in drawn], [predictions[i] for i in drawn], 3).aps(TEN_IOUS)
    np.testing.assert_allclose(Matching(samples, predictions, 3).aps(TEN_IOUS, weights=weights), copies)


def test_visdrone_gives_the_toolkits_figures(real_data):
    results, data = real_data / "toolkit-case" / "results", read(real_data / "visdrone" / "VisDrone2019-DET-val")
    samples = [sample for sample in data.samples if (results / sample.name).with_suffix(".txt").exists()]
    figures = score(samples, read_results(results, data, samples, print), data.classes, "visdrone").figures()
    toolkit = [7.107404, 18.338589, 5.208204, 0.252620, 2.240521, 10.742756, 21.135196]
    assert [100 * figure for figure in figures.values()] == pytest.approx(toolkit, abs=1e-6)


A, B, FAR = (0, 0, 10, 10), (20, 0, 30, 10), (500, 500, 510, 510)


def ap(protocol, sample, *boxes, labels=None):
    return score([sample], [detections_of(boxes, labels=labels)], CLASSES, protocol).ap


def test_each_protocols_area_under_one_curve():
    # Of four objects: a hit, a false alarm, a hit. Precision is 1 up to recall 1/4, and 2/3 up to 1/2.
    sample = sample_of([A, B, (40, 0, 50, 10), (60, 0, 70, 10)])
    steps = (0.5 + 24 + 26 * 2 / 3) / 100  # the points 0 to 0.24 have 1, and 0.25 to 0.5 have 2/3
    expected = {
        "coco500": (26 + 25 * 2 / 3) / 101,
        "visdrone": 1 / 4 + 1 / 6,
        "uavdt": 1 / 4 + 1 / 6,
        "dota": (3 + 3 * 2 / 3) / 11,
        "yolov7": steps,
        "yolov5": steps - 1 / 300 + 1 / 6,  # and a triangle from (1/2, 2/3) to (1, 0)
    }
    assert {protocol: ap(protocol, sample, A, FAR, B) for protocol in expected} == pytest.approx(expected)


def test_visdrone_weighs_classes_by_their_images():
    samples = [sample_of([A, B], [0, 1]), sample_of([A]), sample_of([A])]
    result = score(samples, [detections_of([A])] * 3, CLASSES, "visdrone")
    assert (result.ap, result.ar1) == pytest.approx((3 / 4, 3 / 4))


def test_uavdt_merges_classes_at_iou_07_and_deletes_only_what_is_strictly_inside():
    sample = sample_of([A], ignored=[(100, 100, 120, 120)])
    assert ap("uavdt", sample, (0, 0, 10, 7), labels=[2]) == 1
    assert ap("uavdt", sample, (0, 0, 10, 6.9)) == 0
    assert ap("uavdt", sample, (101, 101, 119, 119), A) == 1
    assert ap("uavdt", sample, (100, 101, 119, 119), A) == 0.5


def test_dota_adds_a_pixel_excuses_difficult_objects_and_gives_no_second_choice():
    sample = sample_of([(0, 0, 9, 9), B], kinds=[Kind.OBJECT, Kind.DIFFICULT])
    assert ap("dota", sample, (0, 0, 9, 4)) == 0  # 50 of 100 pixels is not above a half
    assert ap("dota", sample, B, B, (0, 0, 9, 4.2)) == 1
    neighbours = sample_of([A, (1, 0, 11, 10)])
    assert (ap("dota", neighbours, A, A), ap("visdrone", neighbours, A, A)) == pytest.approx((6 / 11, 0.85))


def test_yolo_knows_no_ignored_regions_and_reads_precision_at_the_best_f1():
    sample = sample_of([A, B], ignored=[(490, 490, 520, 520)])
    found = detections_of([FAR, A, B, (300, 0, 310, 10)])
    result = score([sample], [found], CLASSES, "yolov7")
    assert (result.precision, result.recall) == pytest.approx((2 / 3, 1))
    assert score([sample], [found], CLASSES).ap == 1
