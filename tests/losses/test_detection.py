"""Assignment and loss against the same rules written as loops over boxes."""

import math
from collections import defaultdict

import pytest
import torch
import torch.nn.functional as F

from aerodet.config.detectors import load_detector
from aerodet.data.batch import Targets
from aerodet.losses import assign
from aerodet.losses.detection import DetectionLoss
from aerodet.losses.iou import box_loss, iou
from aerodet.nn.detector import Detector
from tests.helpers import DETECTORS

CROP, IMAGE_SIZE, CLASSES = 96, 320, 3


@pytest.fixture(autouse=True, params=["filtered", "masked as on a GPU"])
def padding(request, monkeypatch):
    monkeypatch.setattr(assign, "FILTERING_DEVICES", {"cpu"} if request.param == "filtered" else set())


class Case:
    def __init__(self, name, counts=(14, 0, 5)):
        torch.manual_seed(1)
        self.config = load_detector(name, {"width": 0.1})
        self.head = Detector(self.config, CLASSES).head
        self.priors = self.head.priors(CROP, CROP)
        self.raw = torch.randn(len(counts), len(self.priors), CLASSES + 5)
        self.raw[..., :4] *= 0.4
        self.raw.requires_grad_()
        corners = 70 * torch.rand(len(counts), max(counts), 2)
        boxes = torch.cat([corners, (corners + 3 + 40 * torch.rand_like(corners)).clamp(max=CROP)], -1)
        labels = torch.randint(CLASSES, boxes.shape[:2])
        labels[torch.arange(max(counts)) >= torch.tensor(counts)[:, None]] = -1
        self.targets = Targets(boxes, labels, torch.zeros(len(counts), 1, CROP, CROP))
        self.loss = DetectionLoss(self.config.loss, self.head, image_size=IMAGE_SIZE, crop=CROP, batch=len(counts))
        self.predicted = self.head.boxes(self.raw, self.priors)

    def objects(self, image):
        return [
            (box, self.targets.boxes[image, box]) for box, label in enumerate(self.targets.labels[image]) if label >= 0
        ]

    def index(self, level, column, row, anchor=0):
        sides, per_cell = [CROP // stride for stride in self.head.strides], self.head.anchors.shape[1]
        if 0 <= column < sides[level] and 0 <= row < sides[level]:
            return (sum(side**2 for side in sides[:level]) + row * sides[level] + column) * per_cell + anchor
        return None


def plain_candidates(case, image):
    pairs = []
    for box, (x1, y1, x2, y2) in case.objects(image):
        for level, stride in enumerate(case.head.strides):
            x, y = (x1 + x2) / 2 / stride, (y1 + y2) / 2 / stride
            cells = [(0, 0), (-1 if x % 1 < 0.5 else 1, 0), (0, -1 if y % 1 < 0.5 else 1)]
            for anchor, (w, h) in enumerate(case.head.anchors[level]):
                if 1 / 4 < (x2 - x1) / w < 4 and 1 / 4 < (y2 - y1) / h < 4:
                    pairs += [(case.index(level, int(x) + dx, int(y) + dy, anchor), box) for dx, dy in cells]
    return [pair for pair in pairs if pair[0] is not None]


def plain_ota(case, image):
    pool = sorted({prediction for prediction, _ in plain_candidates(case, image)})
    costs, takers = {}, defaultdict(list)
    for box, corners in case.objects(image):
        ious = iou(corners, case.predicted[image, pool])
        likelihood = case.head.scores(case.raw[image, pool]).sqrt()
        one_hot = F.one_hot(case.targets.labels[image, box], CLASSES).float().expand_as(likelihood)
        costs[box] = F.binary_cross_entropy(likelihood, one_hot, reduction="none").sum(1) - 3 * (ious + 1e-8).log()
        for place in costs[box].argsort()[: max(1, int(ious.topk(10).values.sum()))].tolist():
            takers[place].append(box)
    return [
        (pool[place], boxes[0] if len(boxes) == 1 else min(costs, key=lambda box: costs[box][place]))
        for place, boxes in takers.items()
    ]


def plain_anchor_loss(case, assignment):
    gains, batch = case.config.loss, len(case.raw)
    positives = [(image, *pair) for image in range(batch) for pair in assignment(case, image)]
    terms = {"box": 0, "cls": 0, "obj": 0}
    for stride, balance in zip(case.head.strides, (4, 1, 0.4), strict=False):
        on_level = case.priors[:, 4] == stride
        here = [positive for positive in positives if on_level[positive[1]]]
        target = torch.zeros(case.raw.shape[:2])
        for image, prediction, box in here:
            loss, overlap = box_loss(
                gains.iou, case.predicted[image, prediction], case.targets.boxes[image, box], IMAGE_SIZE
            )
            terms["box"] += loss * (overlap.item() ** gains.gamma if gains.iou == "focal_eiou" else 1) / len(here)
            one_hot = F.one_hot(case.targets.labels[image, box], CLASSES).float()
            terms["cls"] += F.binary_cross_entropy_with_logits(case.raw[image, prediction, 5:], one_hot) / len(here)
            target[image, prediction] = max(target[image, prediction], 1 - loss.item())
        terms["obj"] += balance * F.binary_cross_entropy_with_logits(case.raw[:, on_level, 4], target[:, on_level])
    factors = {"box": gains.box, "cls": gains.cls * CLASSES / 80, "obj": gains.obj * (IMAGE_SIZE / 640) ** 2}
    return {name: term * factors[name] * 3 / len(case.head.strides) * batch for name, term in terms.items()}


def plain_aligned_loss(case):
    target, box_term, cls_term = torch.zeros_like(case.raw[..., 4]), 0, 0
    for image in range(len(case.raw)):
        claims = []
        for box, corners in case.objects(image):
            centre, size, options = (corners[:2] + corners[2:]) / 2, corners[2:] - corners[:2], []
            for level, stride in enumerate(case.head.strides):
                extent = math.sqrt(size.prod()) / stride
                if (extent < 1.25 and level > 0) or (extent > 8 and level < 2):
                    continue
                for dx, dy in [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)]:
                    index = case.index(level, int(centre[0] / stride) + dx, int(centre[1] / stride) + dy)
                    if index is None:
                        continue
                    loss, overlap = box_loss("giou", case.predicted[image, index], corners, IMAGE_SIZE)
                    numbers = case.raw[image, index]
                    score = (numbers[4].sigmoid() * numbers[5:].softmax(0)[case.targets.labels[image, box]]).item()
                    options.append((score**0.5 * (1 - loss.item() / 2) ** 8, overlap.item(), index, box, loss))
            claims += sorted(options, reverse=True)[:9]
        won = [claim for claim in claims if claim[1] == max(other[1] for other in claims if other[2] == claim[2])]
        for fitness, _, index, box, loss in won:
            own = [claim for claim in won if claim[3] == box]
            weight = math.sqrt(fitness / max(claim[0] for claim in own)) * max(0.1, *(claim[1] for claim in own))
            target[image, index] = weight
            cls_term += weight * F.cross_entropy(case.raw[image, index, 5:], case.targets.labels[image, box])
            box_term += weight * loss
    obj_term = F.binary_cross_entropy_with_logits(case.raw[..., 4], target, reduction="sum")
    terms = {"box": box_term, "cls": cls_term, "obj": obj_term}
    return {name: getattr(case.config.loss, name) * term / target.sum() for name, term in terms.items()}


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("mfp-yolo", lambda case: plain_anchor_loss(case, plain_candidates)),
        ("mfefnet", lambda case: plain_anchor_loss(case, plain_ota)),
        ("scout-n", plain_aligned_loss),
    ],
)
def test_the_loss_and_its_gradient_equal_the_plain_form(name, plain, monkeypatch):
    monkeypatch.setattr(assign, "OTA_PAIRS_AT_ONCE", 5000)  # several blocks of boxes
    case = Case(name)
    actual, expected = case.loss(case.raw, case.targets), plain(case)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-6)
    torch.testing.assert_close(*(torch.autograd.grad(sum(terms.values()), case.raw) for terms in (actual, expected)))


@pytest.mark.parametrize("name", DETECTORS)
def test_an_ignored_region_gives_no_gradient(name):
    case = Case(name)
    case.targets.ignored[1, :, 32:64, :32] = 1
    sum(case.loss(case.raw, case.targets).values()).backward()
    inside = (case.priors[:, 0] < 32) & (case.priors[:, 1] > 32) & (case.priors[:, 1] < 64)
    assert torch.equal(case.raw.grad[1].abs().sum(1) == 0, inside)


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("boxes", [0, 5000])
def test_empty_and_crowded_batches_have_a_finite_loss(name, boxes):
    case = Case(name, counts=(max(boxes, 1), 0))
    case.targets.labels[:, boxes:] = -1
    sum(case.loss(case.raw, case.targets).values()).backward()
    assert case.raw.grad.isfinite().all()
    assert case.raw.grad[..., :4].any() == (boxes > 0)
