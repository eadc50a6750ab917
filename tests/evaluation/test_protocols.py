from dataclasses import replace

import numpy as np
import pytest

from aerodet.evaluation.predictions import from_parquet, to_parquet
from aerodet.evaluation.protocols import score
from tests.helpers import detections_of, sample_of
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
    samples = [replace(sample, ignored=sample.ignored[:0]) for sample in samples]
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
