"""Fits batch norm's statistics to whole images, for a model that has learnt from small crops.

SIEM's softmax spans the whole map, and a crop's coarsest map is nearly all border. Both give other activations on a
whole image, where statistics from the crops then lose much of the accuracy.
"""

import copy

import numpy as np
import torch
from torch import nn

from aerodet.config.plan import Plan
from aerodet.data.cache import ImageCache
from aerodet.data.sampler import Sampler
from aerodet.inference.runtime import SIDE_MULTIPLE
from aerodet.nn.detector import Detector
from aerodet.training.team import Team

BATCH = 8
WIDEST_CROP = 640


@torch.no_grad()
def calibrated(model: Detector, plan: Plan, images: ImageCache, team: Team) -> Detector:
    """A copy whose statistics come from the widest crops that the images hold. Every worker gets the same."""
    short_side = int(np.median([min(size) for size in images.sizes]))
    crop = min(short_side // SIDE_MULTIPLE * SIDE_MULTIPLE, WIDEST_CROP)
    settings = plan.detector.train
    if not settings.calibration_batches or crop <= settings.crop:
        team.share(model.buffers())
        return model

    model = copy.deepcopy(model).train()
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None  # a plain mean over the batches
    plain = settings.model_copy(update={"crop": crop, "layout": "crop", "scale": (1, 1), "mixup": 0})
    sampler = Sampler(images, plain, plan.image_size)
    own = range(team.rank, settings.calibration_batches, team.size)
    for batch in own:
        model(sampler.batch(range(batch * BATCH, (batch + 1) * BATCH)).on(team.device)[0])

    share = len(own) / settings.calibration_batches
    for norm in norms:
        for statistic in norm.buffers():
            team.total(statistic.mul_(share) if statistic.is_floating_point() else statistic)
    return model.eval()
