import os

import pytest
import torch
from huggingface_hub import constants, try_to_load_from_cache

from aerodet.config.detectors import load_detector
from aerodet.errors import UserError
from aerodet.inference.export import write_model
from aerodet.inference.folder import ModelFolder
from aerodet.nn.detector import Detector
from aerodet.nn.transfer import transfer
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from tests.helpers import DETECTORS, plan_for

RESNET = "resnet18.a1_in1k"


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.mark.parametrize("name", DETECTORS)
def test_boxes_and_shared_classes_carry_over_by_name(name):
    config = load_detector(name, {"width": 0.25})
    source, target = Detector(config, 3).eval(), Detector(config, 4).eval()
    transfer(source, ["car", "bus", "boat"], target, ["tree", "boat", "cow", "car"])
    images = torch.rand(1, 3, 64, 64)
    before, after = source(images), target(images)
    torch.testing.assert_close(after[..., :-4], before[..., :-3])
    torch.testing.assert_close(after[..., [-3, -1]], before[..., [-1, -3]])


def test_scout_trains_and_exports_on_a_pretrained_backbone(small, tmp_path):
    cached = try_to_load_from_cache(f"timm/{RESNET}", "model.safetensors")
    if not cached and not os.environ.get("CI"):
        pytest.skip(f"{RESNET} is not in the Hugging Face cache")
    from safetensors.torch import load_file

    plan = plan_for("scout-n", small, {"backbone.timm": RESNET}, epochs=2)
    trainer = Trainer(plan, small, tmp_path, Team(), Reporter())
    assert torch.equal(trainer.learner.model.backbone.body.conv1.weight, load_file(cached)["conv1.weight"])
    write_model(tmp_path / "model", trainer.fit(), plan, 1, [], small)
    model = ModelFolder.open(tmp_path / "model")
    assert len(model.predictor()(small.samples[0].location.read(), 0.001))
    assert torch.equal(
        model.detector().backbone.body.conv1.weight, trainer.learner.average.model.backbone.body.conv1.weight
    )


@pytest.mark.parametrize("name", ["resnet17", "vit_tiny_patch16_224"])
def test_an_unfit_backbone_is_named(name):
    with pytest.raises(UserError, match=f"timm backbone {name}"):
        Detector(load_detector("scout-n", {"backbone.timm": name}), 1)
