"""Reads a model's errors, and says in words what to try next."""

from typing import NamedTuple

import numpy as np

from aerodet.evaluation.diagnosis import Diagnosis, Outcome
from aerodet.evaluation.duel import Duel
from aerodet.report.entrant import Entrant

FEW_EPOCHS = 30
FEW_OBJECTS = 30


class Error(NamedTuple):
    name: str
    meaning: str
    remedy: str
    number: int


def errors(diagnosis: Diagnosis) -> list[Error]:
    """The commonest first."""
    kinds = [
        Error(
            "Unseen",
            "objects with no detection near them",
            "Try a larger image_size, or a lower confidence if misses cost more than false alarms.",
            int(diagnosis.unseen.sum()),
        ),
        Error(
            "Wrong class",
            "detections on an object of another class",
            "Merge classes that you need not tell apart, or raise loss.cls.",
            diagnosis.count(Outcome.WRONG_CLASS),
        ),
        Error(
            "Loose box",
            "detections that overlap an object by an IoU of 0.1 to 0.5",
            "Try a larger image_size, or raise loss.box.",
            diagnosis.count(Outcome.LOOSE_BOX),
        ),
        Error(
            "Duplicate",
            "further detections of an object that is already found",
            "Lower nms_iou.",
            diagnosis.count(Outcome.DUPLICATE),
        ),
        Error(
            "Background",
            "detections where nothing is labelled",
            "Look for unlabelled objects in the worst images, and add images of what it mistakes for objects.",
            diagnosis.count(Outcome.BACKGROUND),
        ),
    ]
    return sorted(kinds, key=lambda kind: -kind.number)


def advice(entrant: Entrant) -> list[str]:
    diagnosis, score, classes = entrant.diagnosis, entrant.scores[0], entrant.classes
    sentences = []
    if entrant.model and entrant.model.epochs < FEW_EPOCHS:
        sentences.append(f"It trained for only {entrant.model.epochs:.1f} epochs, so try a larger budget first.")
    if (worst := errors(diagnosis)[0]).number:
        sentences.append(f"Its commonest error is {worst.meaning} ({worst.number:,}). {worst.remedy}")

    objects = diagnosis.matching.objects()
    mistaken = diagnosis.confusion[:-1, :-1] * (1 - np.eye(len(classes), dtype=int))
    labelled, detected = np.unravel_index(mistaken.argmax(), mistaken.shape)
    if (count := mistaken[labelled, detected]) > 0.1 * objects[labelled]:
        sentences.append(
            f"It takes {count:,} of {objects[labelled]:,} “{classes[labelled]}” for “{classes[detected]}”."
        )
    if weak := [name for name, ap in score.ap50_by_class.items() if ap is not None and ap < score.ap50 / 3]:
        sentences.append(f"Below a third of its mean AP50, and so most in need of examples: {_some(weak)}.")
    if rare := [name for name, count in zip(classes, objects, strict=True) if 0 < count < FEW_OBJECTS]:
        sentences.append(f"With fewer than {FEW_OBJECTS} objects to score, these classes' AP is noisy: {_some(rare)}.")
    return sentences


def verdict(duel: Duel) -> str:
    if duel.groups < 5:
        return "These are too few images to tell them apart."
    if duel.low > 0:
        return "The challenger is better, beyond the luck of which images were scored."
    if duel.high < 0:
        return "The challenger is worse, beyond the luck of which images were scored."
    return "The difference is within the luck of which images were scored."


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
