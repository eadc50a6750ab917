"""Chooses whatever a detector's config leaves open, from the data, the kind of device and the budget.

Nothing here reads a clock, so the same request on the same kind of device always gives the same plan.
"""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from aerodet import boxes as geometry
from aerodet.config.plan import Plan
from aerodet.config.schema import AnchorHead, Budget, DetectorConfig, Precision, Recipe, Training
from aerodet.data.anchors import covers, fit_anchors
from aerodet.data.dataset import Dataset
from aerodet.errors import UserError
from aerodet.inference.runtime import Sizing
from aerodet.nn.cost import Cost, measure_cost
from aerodet.training.growth import chosen_growth, speed_up
from aerodet.training.sizing import choose_sizing, whole_side

# The most arithmetic that one square image may cost in prediction.
IMAGE_GFLOPS = {"cpu": 70.0, "cuda": 900.0}
IMAGE_GFLOPS_A_MINUTE = 12.0
"""A longer run can afford longer scoring."""
REFERENCE_PIXELS = 2e8
"""A budget that is well spent as 900 steps of 14 crops of 128 pixels. Others are scaled from it."""
FIRST_OBJECT_CELLS = 1.5
"""On the finest map, what three quarters of the objects span at the start of a training."""
SHARED_CHOICES = {"lr", "crop", "batch", "scale", "first_zoom", "hsv"}


def make_plan(
    config: DetectorConfig,
    recipe: Recipe,
    budget: Budget,
    data: Dataset,
    device: torch.device,
    workers: int = 1,
    start: Plan | None = None,
    like: Plan | None = None,
) -> Plan:
    """`start` is the plan of the model whose weights the training begins with.

    A training that is to be compared with another takes over that one's choices, from the plan `like`.
    """
    if like and recipe == "fast" and like.large_side and not config.image_scale:
        config = config.model_copy(update={"image_size": config.image_size or like.image_size})
    samples = data.split("train")
    sizes = [geometry.sizes(sample.boxes) for sample in samples]
    if not any(map(len, sizes)):
        raise UserError("The train split holds no objects to learn from.")
    cost = measure_cost(config, len(data.classes))
    given: dict[str, Any] = {"precision": best_precision(device)} | config.train.model_dump(exclude_unset=True)
    pixels_a_minute = 60 * _nominal_gflops(device, given["precision"], workers) / (3 * cost.gflops) * 640**2
    # Narrow steps save only time, so they are of no use to a budget in epochs.
    by_the_clock = (budget.minutes or 0) * pixels_a_minute if recipe == "fast" and device.type == "cpu" else 0
    given["growth"] = chosen_growth(config, cost, by_the_clock, like if like and like.budget == budget else None)
    pixels_a_minute *= speed_up(given["growth"])

    def pixels(sizing: Sizing) -> tuple[int, float]:
        """Of an epoch, and of the budget."""
        epoch = sum(math.prod(sizing.of(sample.width, sample.height)) for sample in samples)
        return epoch, budget.epochs * epoch if budget.epochs else (budget.minutes or 0) * pixels_a_minute

    # Small objects are quicker to learn from, since a crop holds more of them, and large ones go further.
    image_gflops = max(IMAGE_GFLOPS[device.type], IMAGE_GFLOPS_A_MINUTE * (budget.minutes or 0))
    affordable = 640 * max(1, math.sqrt(min(image_gflops, IMAGE_GFLOPS["cuda"]) / cost.gflops))
    scale = pixels(choose_sizing(config, data, 20, affordable))[1] / REFERENCE_PIXELS
    sizing = choose_sizing(config, data, float(np.clip(15 * scale**0.14, 14, 24)), affordable)
    image_size, (epoch, total) = sizing.image_size, pixels(sizing)
    seen = np.concatenate(
        [each * sizing.of(s.width, s.height) / (s.width, s.height) for each, s in zip(sizes, samples, strict=True)]
    )

    if recipe == "paper":
        chosen = _paper(config.train, image_size, len(samples))
    else:
        chosen = _fast(config, cost, seen, image_size, total / REFERENCE_PIXELS, total / epoch, device, workers)
        chosen |= like.detector.train.model_dump(include=SHARED_CHOICES) if like else {}
    train = Training(**chosen | given)
    if train.batch < workers:
        raise UserError(f"train.batch is {train.batch}, too few crops to share among {workers} workers.")

    head = config.head
    if isinstance(head, AnchorHead) and head.anchors is None:
        inherited = getattr(start.detector.head, "anchors", None) if start else None
        # Trained predictors have learnt their anchors, so those stay unless they do not suit this data.
        anchors = inherited if inherited and covers(inherited, seen) else fit_anchors(seen, len(config.strides))
        head = head.model_copy(update={"anchors": anchors})
    # The papers count one mosaic for each image, however much of it is padding.
    crops_per_epoch = len(samples) if recipe == "paper" and sizing.large_side else math.ceil(epoch / train.crop**2)
    crops = budget.epochs * crops_per_epoch if budget.epochs else total / train.crop**2
    steps = math.ceil(crops / (train.batch * train.accumulate))
    return Plan(
        detector=config.model_copy(update={"image_size": image_size, "head": head, "train": train, "paper": None}),
        recipe=recipe,
        budget=budget,
        classes=data.classes,
        **asdict(sizing),
        crops_per_epoch=crops_per_epoch,
        steps=steps,
        max_detections=max(1000, 2 * max(len(sample.boxes) for sample in data.samples)),
    )


def best_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    capabilities = torch.cpu.get_capabilities()
    return "bf16" if any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16")) else "fp32"


def _nominal_gflops(device: torch.device, precision: Precision, workers: int) -> float:
    """A rough rate of training. It only has to tell a short run from a long one."""
    if device.type == "cuda":
        return 20_000 * workers
    # Small batches gain less from each further core.
    return (130 if precision == "bf16" else 50) * (workers * torch.get_num_threads()) ** 0.8


def _paper(train: Training, image_size: int, images: int) -> dict[str, Any]:
    batch = train.batch or 16
    warmup_batches = max(3 * math.ceil(images / batch), 1000)
    return {
        "batch": batch,
        "crop": image_size,
        "warmup_steps": math.ceil(warmup_batches / train.accumulate),
    }


def _fast(
    config: DetectorConfig,
    cost: Cost,
    sizes: np.ndarray,
    image_size: int,
    scale: float,
    epochs: float,
    device: torch.device,
    workers: int,
) -> dict[str, Any]:
    """Short runs need many small steps; long ones can afford context, large batches and harder augmentation."""
    # A crop holds all but the largest objects whole, and more of their surroundings as the budget grows.
    context = np.clip(128 * scale**0.2, 128, 512)
    crop = config.train.crop or min(whole_side(max(context, 1.25 * np.quantile(sizes.max(1), 0.95))), image_size)

    batch_pixels = 14 * 128**2 * scale**0.4  # the steps and the batch share a growing budget
    if device.type == "cuda":
        crops = max(min(batch_pixels, workers * 8 * 640**2) / crop**2, workers * 8)
    else:
        # Muon's cost does not shrink with the batch, so a large network needs a batch that is worth an update.
        muon_gflops = 4 * cost.parameters / 1e6
        worthwhile = 2 * muon_gflops / (3 * cost.gflops) * 640**2
        crops = max(min(max(batch_pixels, worthwhile), 2 * 640**2) / crop**2, 4)

    strength = float(np.clip(math.log(max(epochs, 1)) / math.log(30), 0, 1))  # 0 up to 1 epoch, 1 from 30
    small_cells = np.sqrt(np.quantile(sizes.prod(1), 0.25)) / config.strides[0]
    deep = config.backbone.kind == "elan"
    pretrained = getattr(config.backbone, "timm", None)
    return {
        "lr": round(float(np.clip(0.021 * scale**-0.2, 0.008, 0.025)), 4),
        "crop": crop,
        "batch": workers * math.ceil(crops / workers),
        "scale": (round(0.8 - 0.3 * strength, 2), round(1.25 + 0.35 * strength, 2)),
        "first_zoom": round(float(np.clip(FIRST_OBJECT_CELLS / small_cells, 0.4, 1)), 2),
        "hsv": tuple(round(mild + strength * (hard - mild), 3) for mild, hard in [(0, 0.015), (0.15, 0.7), (0.2, 0.4)]),
        # The shallow networks score as well or better with the crops' own statistics.
        "calibration_batches": int(np.clip(scale, 1, 16)) if deep else 0,
        # Activations that start on their straight part let a deep network with few shortcuts learn at once.
        "norm_bias": 1.0 if deep else 0.0,
        # A shallow network needs batch norm only to get going, and on a CPU it takes much of a step.
        "freeze_norms": 1.0 if deep or pretrained or device.type == "cuda" else 0.3,
    }
