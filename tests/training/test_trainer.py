import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from aerodet.errors import AerodetError, UserError
from aerodet.losses import assign
from aerodet.nn.detector import Detector
from aerodet.training import checkpoint, learner
from aerodet.training.growth import in_steps
from aerodet.training.learner import NORM_SETTLING_STEPS
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from aerodet.training.validation import validate
from tests.helpers import DETECTORS, cuda, plan_for


class Recorder(Reporter):
    def __init__(self, folder):
        self.folder = folder
        self.values = []

    def metrics(self, progress, values):
        self.values.append(values)

    def checkpoint(self, progress, file):
        shutil.copy(file, self.folder / f"{progress.step}.safetensors")


def trainer_for(plan, data, folder, device="cpu"):
    return Trainer(plan, data, folder, Team(device), Recorder(folder))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
@pytest.mark.parametrize("name", DETECTORS)
def test_each_detector_overfits_a_few_images(name, device, demo, tmp_path):
    few = demo.split("train")[:2]
    data = replace(demo, samples=few + [replace(sample, split="val") for sample in few])
    unchanged = {"train.scale": [1, 1], "train.first_zoom": 1, "train.flip": 0, "train.hsv": [0, 0, 0]}
    plan = plan_for(name, data, unchanged | {"train.crop": 128, "train.batch": 4}, epochs=70, device=device)
    trainer = trainer_for(plan, data, tmp_path, device)
    assert validate(trainer.fit(), plan, few, trainer.team).ap50 > 0.9


@pytest.mark.parametrize(("name", "recipe"), [*((name, "fast") for name in DETECTORS), ("mfefnet", "paper")])
def test_a_resumed_training_ends_with_the_same_weights(name, recipe, small, tmp_path):
    settings = {"image_size": 128, "train.batch": 2, "train.accumulate": 2, "train.checkpoint_seconds": 0}
    plan = plan_for(name, small, settings | {"train.crop": 128, "train.first_zoom": 0.6}, recipe=recipe, epochs=3)
    left_alone = trainer_for(plan, small, tmp_path)
    expected = left_alone.fit().state_dict()

    resumed = trainer_for(plan, small, tmp_path)
    resumed.resume(tmp_path / "2.safetensors")
    assert 0 < resumed.progress.done < 1
    torch.testing.assert_close(resumed.fit().state_dict(), expected, rtol=0, atol=0)


def test_a_growing_training_resumes_at_any_width_and_ends_at_the_full_one(small, tmp_path):
    settings = {"width": 1, "image_size": 128, "train.batch": 2, "train.crop": 64, "train.checkpoint_seconds": 0}
    plan = in_steps(plan_for("scout-n", small, settings | {"train.growth": [0.4, 0.7]}), 6)
    left_alone = trainer_for(plan, small, tmp_path)
    expected = left_alone.fit().state_dict()
    assert left_alone.learner.grown_at == [3, 5]
    Detector(plan.detector, len(plan.classes)).load_state_dict(expected)

    for step in range(2, 6):
        resumed = trainer_for(plan, small, tmp_path)
        resumed.resume(tmp_path / f"{step}.safetensors")
        torch.testing.assert_close(resumed.fit().state_dict(), expected, rtol=0, atol=0)


def test_frozen_norms_keep_their_statistics_and_still_learn(small, tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "NORM_SETTLING_STEPS", 3)
    settings = {"image_size": 128, "train.batch": 2, "train.crop": 64, "train.checkpoint_seconds": 0}
    plan = in_steps(plan_for("scout-n", small, settings | {"train.freeze_norms": 0.3}), 6)
    expected = trainer_for(plan, small, tmp_path).fit().state_dict()
    early, settled, last = (checkpoint.read_checkpoint(tmp_path / f"{n}.safetensors")[0]["model"] for n in (2, 3, 6))
    mean, gain = "neck.mix.0.norm.running_mean", "neck.mix.0.norm.weight"
    assert not early[mean].equal(settled[mean]) and settled[mean].equal(last[mean])
    assert not settled[gain].equal(last[gain])

    resumed = trainer_for(plan, small, tmp_path)
    resumed.resume(tmp_path / "4.safetensors")
    torch.testing.assert_close(resumed.fit().state_dict(), expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", DETECTORS)
def test_frozen_norms_give_the_gradient_of_the_network_that_predicts(name, small, tmp_path):
    trainer = trainer_for(plan_for(name, small, {"train.crop": 64}), small, tmp_path)
    batches, model = [trainer.sampler.batch(range(8))], trainer.learner.model
    trainer.learner.step(batches, 0)
    model.double().eval()
    images, gradients = batches[0].on(torch.device("cpu"))[0].double(), []
    for training in (False, True):
        for layer in model.modules():
            layer.training = training and not isinstance(layer, torch.nn.BatchNorm2d)
        gradients.append(torch.autograd.grad(model(images).square().mean(), list(model.parameters())))
    torch.testing.assert_close(*gradients)


def test_a_time_that_holds_one_step_still_gives_the_full_width(small, tmp_path):
    plan = plan_for("scout-n", small, {"width": 1, "train.growth": [0.4, 0.7]}, minutes=1e-6)
    assert trainer_for(plan, small, tmp_path).fit().backbone.widths == [32, 64, 96, 96]


def test_a_budget_in_minutes_counts_the_time_before_a_resume(small, tmp_path):
    plan = plan_for("scout-n", small, minutes=0.01)
    first = trainer_for(plan, small, tmp_path)
    first.fit()
    again = trainer_for(plan, small, tmp_path)
    again.resume(tmp_path / f"{first.progress.step}.safetensors")
    again.fit()
    assert first.seconds >= 0.6
    assert again.progress == first.progress


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("name", DETECTORS)
def test_reduced_precision_gives_about_the_same_loss(name, precision, small, tmp_path):
    losses = []
    for each in ("fp32", precision):
        plan = plan_for(name, small, {"train.precision": each, "train.crop": 64, "train.batch": 8, "width": 0.06})
        trainer = trainer_for(plan, small, tmp_path)
        losses.append(sum(trainer.learner.step([trainer.sampler.batch(range(8))], 0).values()).item())
        assert all(parameter.isfinite().all() for parameter in trainer.learner.model.parameters())
    assert losses[1] == pytest.approx(losses[0], rel=0.1)


@pytest.mark.parametrize("batch", [4, 48], ids=["midway", "in its only step"])
def test_a_diverged_training_stops_and_keeps_no_checkpoint_of_it(batch, small, tmp_path):
    trainer = trainer_for(plan_for("scout-n", small, {"train.lr": 1e30, "train.batch": batch}), small, tmp_path)
    with pytest.raises(AerodetError, match="diverged"):
        trainer.fit()
    assert not list(tmp_path.glob("*.safetensors"))


def test_a_newer_or_damaged_checkpoint_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT_VERSION", 99)
        checkpoint.write_checkpoint(path := tmp_path / "later.safetensors", {"model": {"a": torch.ones(99)}}, {})
    with pytest.raises(UserError, match="format version 99"):
        checkpoint.read_checkpoint(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(AerodetError, match="damaged"):
        checkpoint.read_checkpoint(path)


class NoReadingBack(TorchDispatchMode):
    """Fails on the operations that would make the host wait for a GPU."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert not {torch.Tag.data_dependent_output} & set(operation.tags), operation
        if torch.Tag.dynamic_output_shape in operation.tags:  # indexing is one only with a mask
            assert operation is torch.ops.aten.index.Tensor, operation
            assert all(index is None or index.dtype != torch.bool for index in arguments[1])
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
@pytest.mark.parametrize("name", DETECTORS)
def test_a_gpus_step_never_reads_a_value_back(name, device, small, tmp_path, monkeypatch):
    monkeypatch.setattr(assign, "FILTERING_DEVICES", assign.FILTERING_DEVICES - {"cpu"})
    trainer = trainer_for(plan_for(name, small, {"train.mixup": 0.5}, device=device), small, tmp_path, device)
    batches = [trainer.sampler.batch(range(4))]
    with NoReadingBack():
        terms = trainer.learner.step(batches, 0)
    assert sum(terms.values()) > 0


@pytest.mark.parametrize("device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=cuda)])
def test_a_compiled_step_gives_the_eager_loss(device, small, tmp_path):
    losses = []
    for compile in (False, True):
        trainer = trainer_for(
            plan_for("scout-n", small, {"train.compile": compile}, device=device), small, tmp_path, device
        )
        trainer.learner.steps = NORM_SETTLING_STEPS
        steps = [trainer.learner.step([trainer.sampler.batch(range(n, n + 4))], 0) for n in range(3)]
        losses.append([sum(terms.values()).item() for terms in steps])
    assert losses[1] == pytest.approx(losses[0], rel=0.02)


def test_slow_validation_leaves_a_budget_in_minutes_to_the_training(small, tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("aerodet.training.trainer.time", clock)
    plan = plan_for("scout-n", small, minutes=1).model_copy(update={"crops_per_epoch": 1})
    trainer = trainer_for(plan, small, tmp_path)

    def step(batches, progress):
        clock.now += 0.5
        trainer.learner.steps += 1
        return {"box": torch.ones(())}

    monkeypatch.setattr(trainer.learner, "step", step)
    monkeypatch.setattr(trainer, "validate", lambda: setattr(clock, "now", clock.now + 1))
    trainer.fit()
    assert trainer.progress.step == 2 * 57  # three validations of a second each
