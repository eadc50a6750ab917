"""Starts a detector from another's weights."""

from collections.abc import Sequence

import torch

from aerodet.nn.detector import Detector
from aerodet.nn.heads import Implicit, Predictor


@torch.no_grad()
def transfer(source: Detector, source_classes: Sequence[str], target: Detector, classes: Sequence[str]) -> None:
    """Copy everything between detectors of one design. A class that the source lacks keeps its fresh weights."""
    weights, fresh = source.state_dict(), target.state_dict()
    shared = [name for name in classes if name in source_classes]
    for path, predictor in target.named_modules():
        if not isinstance(predictor, Predictor) or not predictor.ends_with_classes:
            continue
        anchors, numbers = predictor.shape
        lead = numbers - len(classes)  # the box and objectness come before the classes
        own = [*range(lead), *(lead + classes.index(name) for name in shared)]
        theirs = [*range(lead), *(lead + source_classes.index(name) for name in shared)]
        by_output = ["conv.weight", "conv.bias", "gain"] if isinstance(predictor.conv, Implicit) else ["weight", "bias"]
        for key in (f"{path}.conv.{name}" for name in by_output):
            rows = fresh[key].unflatten(0, (anchors, -1)).clone()
            rows[:, own] = weights[key].unflatten(0, (anchors, -1))[:, theirs]
            weights[key] = rows.flatten(0, 1)
    target.load_state_dict(weights)
