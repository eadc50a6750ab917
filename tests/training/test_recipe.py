from dataclasses import replace

import pytest
import torch

from aerodet.config.plan import Plan
from aerodet.errors import UserError
from aerodet.inference.runtime import Sizing
from aerodet.nn.detector import Detector
from aerodet.training.growth import HALF_WIDTH_SPEED, in_steps
from aerodet.training.optim import make_optimizers, orthogonalise, set_rates
from aerodet.training.team import Team
from tests.helpers import plan_for, with_marks


def resized(sample, factor, objects_too):
    sample = with_marks(sample, boxes=sample.marks.boxes * (factor if objects_too else 1))
    return replace(sample, width=sample.width * factor, height=sample.height * factor)


def test_a_plan_survives_the_store(small):
    plan = plan_for("mfefnet", small)
    assert Plan.model_validate_json(plan.model_dump_json()) == plan
    assert len(plan.detector.head.anchors) == 3


def test_an_epoch_is_as_many_pixels_as_the_images_hold(small):
    assert plan_for("scout-n", small, {"image_size": 384, "train.crop": 128}).crops_per_epoch == 8 * 384 * 256 / 128**2


def test_a_longer_budget_gets_larger_batches_and_harder_augmentation(demo):
    short, long = (plan_for("scout-n", demo, epochs=epochs).detector.train for epochs in (1, 300))
    assert long.batch * long.crop**2 > short.batch * short.crop**2
    assert long.scale[0] < short.scale[0] and long.hsv[1] > short.hsv[1]


def test_crops_grow_to_hold_large_objects(small):
    large = replace(small, samples=[with_marks(s, boxes=s.marks.boxes * 0 + (50, 20, 290, 220)) for s in small.samples])
    plan = plan_for("scout-n", large)
    assert plan.detector.train.crop >= 240 * plan.image_size / 384


def test_a_longer_budget_sees_objects_larger(demo):
    photos = replace(demo, samples=[resized(sample, 8, objects_too=True) for sample in demo.samples])
    short, long = (plan_for("scout-n", photos, minutes=minutes) for minutes in (0.1, 1000))
    assert short.image_size < long.image_size


def test_only_objects_that_are_large_enough_start_zoomed_out(small):
    def first_zoom(side):
        samples = [with_marks(s, boxes=s.marks.boxes * 0 + (50, 50, 50 + side, 50 + side)) for s in small.samples]
        return plan_for("scout-n", replace(small, samples=samples), {"image_size": 384}).detector.train.first_zoom

    assert [first_zoom(side) for side in (5, 12, 80)] == [1, 0.5, 0.4]


def test_very_large_images_keep_their_scale_unless_a_size_is_asked_for(demo):
    surveys = replace(demo, samples=[resized(sample, 30, objects_too=False) for sample in demo.samples])
    assert Sizing(**plan_for("scout-n", surveys, epochs=1).sizing()).of(9000, 6000) == (9000, 6000)
    assert Sizing(**plan_for("scout-n", surveys, {"image_size": 640}).sizing()).of(9000, 6000) == (640, 427)
    assert Sizing(**plan_for("scout-n", demo, {"image_scale": 0.5}).sizing()).of(900, 600) == (450, 300)
    assert Sizing(**plan_for("scout-n", replace(demo, format="dota")).sizing()).of(700, 500) == (700, 500)


def test_a_batch_must_be_enough_for_the_workers(small):
    assert plan_for("scout-n", small, workers=3).detector.train.batch % 3 == 0
    with pytest.raises(UserError, match="too few"):
        plan_for("scout-n", small, {"train.batch": 2}, workers=3)


def test_the_paper_recipe_follows_the_paper(small):
    plan = plan_for("mfp-yolo", small, recipe="paper")
    settings, model = plan.detector.train, Detector(plan.detector, 4)
    assert (plan.image_size, settings.crop, plan.crops_per_step, plan.crops_per_epoch) == (640, 640, 64, 8)
    assert settings.warmup_steps * settings.accumulate == 1000

    (sgd,) = make_optimizers(model, settings, Team())
    weights, norms, biases = sgd.param_groups
    assert [group["weight_decay"] for group in (weights, norms, biases)] == [0.0005, 0, 0]
    assert sum(len(group["params"]) for group in sgd.param_groups) == len(list(model.parameters()))
    for step, progress, expected in [
        (0, 0, (0, 0.1, 0.8)),
        (125, 0, (0.01, 0.01, 0.937)),
        (999, 1, (0.001, 0.001, 0.937)),
    ]:
        set_rates([sgd], settings, step, progress)
        rates = weights["lr"].item(), biases["lr"].item(), weights["momentum"]
        assert rates == pytest.approx(expected, rel=0.01, abs=1e-4)


@pytest.mark.parametrize("shape", [(16, 144), (32, 48), (64, 16)])
def test_muons_update_is_near_the_orthogonal_factor(shape):
    torch.manual_seed(0)
    matrices = torch.randn(2, *shape) * torch.logspace(0, -1, shape[0])[:, None]
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)
    inner = u.mT @ orthogonalise(matrices) @ vh.mT
    values = inner.diagonal(dim1=1, dim2=2)
    assert values.min() > 0.6 and values.max() < 1.25
    torch.testing.assert_close(inner, torch.diag_embed(values), atol=5e-3, rtol=0)


@pytest.mark.parametrize(
    ("name", "settings", "how", "growth"),
    [
        ("mfefnet", {}, {"minutes": 1}, (0.6, 0.8)),
        ("mfefnet", {}, {"minutes": 100_000}, ()),
        ("mfefnet", {}, {"epochs": 1}, ()),
        ("mfefnet", {}, {"minutes": 1, "recipe": "paper"}, ()),
        ("mfefnet", {}, {"minutes": 1, "device": "cuda"}, ()),
        ("mfefnet", {"width": 0.75}, {"minutes": 1}, ()),
        ("mfefnet", {"train.init": "visdrone@champion"}, {"minutes": 1}, ()),
        ("mfefnet", {"train.growth": []}, {"minutes": 1}, ()),
        ("yolov7", {}, {"minutes": 1}, (0.8,)),
        ("mfp-yolo", {}, {"minutes": 1}, ()),
        ("scout-n", {}, {"minutes": 0.1}, ()),
        ("scout-n", {"train.growth": [0.3]}, {"epochs": 1}, (0.3,)),
    ],
)
def test_a_network_that_is_too_large_for_its_time_starts_narrow(name, settings, how, growth, small, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    assert plan_for(name, small, {"width": 1} | settings, **how).detector.train.growth == growth


def test_growth_that_cannot_be_followed_is_refused(small):
    with pytest.raises(UserError, match=r"starts at width 0\.125"):
        plan_for("scout-n", small, {"train.growth": [0.5]})
    with pytest.raises(UserError, match="rising"):
        plan_for("mfp-yolo", small, {"width": 1, "train.growth": [0.5, 0.2]})


def test_a_budget_in_steps_spends_its_time_as_the_minutes_would(small):
    plan = plan_for("scout-s", small, {"width": 3, "train.growth": [0.5]}, minutes=1)
    (narrow,) = in_steps(plan, 100).detector.train.growth
    assert narrow / HALF_WIDTH_SPEED == pytest.approx(1 - narrow, abs=0.01)
