"""The report's pictures, as data URIs."""

import base64
from typing import NamedTuple

import cv2
import numpy as np

from aerodet.data.dataset import Sample
from aerodet.evaluation.diagnosis import Outcome
from aerodet.inference.draw import draw, jpeg
from aerodet.inference.folder import WEIGHTS_FILE
from aerodet.inference.runtime import Detections, Sizing, decode, resize
from aerodet.report.entrant import Entrant

WORST_IMAGES = 4
HEAT_MAPS = 2
PICTURE_SIDE = 1280
HEAT_SIDE = 768
_KINDS = {"found": (70, 220, 110), "missed": (255, 200, 0), "false alarms": (255, 60, 90)}


class Picture(NamedTuple):
    caption: str
    uri: str


def data_uri(jpeg_file: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg_file).decode()}"


def _picture(sample: Sample, pixels: np.ndarray) -> Picture:
    return Picture(sample.name, data_uri(jpeg(pixels, quality=80)))


def worst_images(entrant: Entrant) -> list[Picture]:
    diagnosis, matching = entrant.diagnosis, entrant.diagnosis.matching
    errors, pictures = diagnosis.errors_by_image(), []
    for image in np.argsort(-errors, kind="stable")[: min(WORST_IMAGES, np.count_nonzero(errors))]:
        outcomes = np.where(matching.found_image == image, diagnosis.outcomes, Outcome.NOT_COUNTED)
        groups = [
            matching.found.boxes[outcomes == Outcome.HIT],
            matching.truths.boxes[diagnosis.missed & (matching.truth_image == image)],
            matching.found.boxes[outcomes > Outcome.HIT],
        ]
        kinds = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        sample, boxes = entrant.samples[image], Detections(np.concatenate(groups), np.ones(len(kinds)), kinds)
        photo = decode(sample.location.read())
        style = {"greyed": sample.masked, "side": PICTURE_SIDE, "colours": list(_KINDS.values())}
        pictures.append(_picture(sample, draw(photo, boxes, list(_KINDS), **style)))
    return pictures


def heat_maps(entrant: Entrant) -> list[Picture]:
    """Around the best detection of the images where the model is surest."""
    if entrant.model is None or not (entrant.model.path / WEIGHTS_FILE).exists():
        return []
    from aerodet.inference.gradcam import grad_cam  # torch takes seconds to import

    detector, sizing, pictures = entrant.model.detector(), Sizing(**entrant.model.plan.sizing()), []
    sureness = [found.scores[:20].sum() for found in entrant.predictions]
    for index in np.argsort(sureness)[::-1][: min(HEAT_MAPS, np.count_nonzero(sureness))]:
        sample, best = entrant.samples[index], entrant.predictions[index].boxes[0]
        size = np.array(sizing.of(sample.width, sample.height))
        centre = (best[:2] + best[2:]) / 2 * size[0] / sample.width
        left, top = (centre - HEAT_SIDE / 2).clip(0, (size - HEAT_SIDE).clip(min=0)).astype(int)
        window = resize(decode(sample.location.read()), tuple(size))[top : top + HEAT_SIDE, left : left + HEAT_SIDE]
        heat = grad_cam(detector, window)
        colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
        share = 0.75 * np.sqrt(heat)[..., None]
        pictures.append(_picture(sample, (0.8 * (1 - share) * window + share * colours).astype(np.uint8)))
    return pictures
