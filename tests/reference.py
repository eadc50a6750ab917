"""The rules of coco500 written out plainly around pycocotools, sharing no code with the package."""

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def half_ignored(box, mask):
    """Whole pixels count whole, and those on the box's rim by the share that it covers."""
    x1, y1, x2, y2 = map(float, box)
    left, top = max(0, int(x1)), max(0, int(y1))
    part = mask[top : int(y2) + 1, left : int(x2) + 1]
    rows, columns = top + np.arange(part.shape[0]), left + np.arange(part.shape[1])
    heights = (np.minimum(rows + 1, y2) - np.maximum(rows, y1)).clip(0)
    widths = (np.minimum(columns + 1, x2) - np.maximum(columns, x1)).clip(0)
    return heights @ part @ widths >= (x2 - x1) * (y2 - y1) / 2


def coco500_by_pycocotools(samples, predictions, classes):
    """AP and AP50."""
    truths, results = [], []
    for image, (sample, found) in enumerate(zip(samples, predictions, strict=True)):
        mask = np.zeros((sample.height, sample.width))
        for x1, y1, x2, y2 in sample.ignored.astype(int):
            mask[y1:y2, x1:x2] = 1

        def rows(boxes, labels, scores, image=image, mask=mask):
            for box, label, score in zip(boxes.tolist(), labels.tolist(), scores, strict=True):
                if not half_ignored(box, mask):
                    x, y, w, h = box[0], box[1], box[2] - box[0], box[3] - box[1]
                    yield {"image_id": image, "category_id": label, "bbox": [x, y, w, h], "area": w * h, "score": score}

        truths += rows(sample.boxes, sample.labels, [1] * len(sample.boxes))
        results += sorted(rows(found.boxes, found.labels, found.scores.tolist()), key=lambda row: -row["score"])[:500]

    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(samples))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": [row | {"id": id, "iscrowd": 0} for id, row in enumerate(truths, 1)],
    }
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(results), "bbox")
    evaluation.params.maxDets = [500]
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][..., 0, 0]
    return precision[precision >= 0].mean(), precision[0][precision[0] >= 0].mean()
