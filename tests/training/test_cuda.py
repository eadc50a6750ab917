"""What only a GPU does, against the plain way of doing the same."""

import os
import shutil

import numpy as np
import pytest
import torch
import torch.distributed as dist
import torch.multiprocessing

from aerodet.inference.pytorch import torch_engine
from aerodet.nn import points
from aerodet.training import learner
from aerodet.training.feed import Order, feed
from aerodet.training.growth import in_steps
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from aerodet.training.validation import validate
from tests.helpers import DETECTORS, cuda, plan_for

pytestmark = cuda

STEPS, WARMUP = 16, 2


def some_steps(name, recipe, replayed, team, data, folder):
    """The losses and the last weights, over a falling rate, two shapes of targets, and norms that freeze."""
    settings = {"image_size": 128, "train.crop": 128, "train.batch": 4, "train.accumulate": 2, "train.lr": 0.002}
    settings |= {"train.warmup_steps": WARMUP, "train.freeze_norms": 0.7, "train.cuda_graphs": replayed}
    trainer = Trainer(plan_for(name, data, settings, recipe=recipe, device="cuda"), data, folder, team, Reporter())
    orders = (
        Order([range(first + team.rank, first + 4, team.size) for first in (8 * n, 8 * n + 4)], 1) for n in range(STEPS)
    )
    losses = []
    with pytest.MonkeyPatch.context() as patch, torch.backends.cudnn.flags(enabled=True, deterministic=True):
        patch.setattr(learner, "NORM_SETTLING_STEPS", WARMUP)
        torch.use_deterministic_algorithms(True, warn_only=True)
        for step, batches in enumerate(feed(trainer.sampler, orders, team.device)):
            if (step + team.rank) % 3 == 0:
                batches = [each._replace(boxes=each.boxes[:, :8], labels=each.labels[:, :8]) for each in batches]
            losses.append(sum(trainer.learner.step(batches, step / STEPS).values()))
        torch.use_deterministic_algorithms(False)
    return torch.stack(losses), trainer.learner.model.state_dict()


@pytest.mark.filterwarnings("ignore:.*deterministic")
@pytest.mark.parametrize(("name", "recipe"), [*((name, "fast") for name in DETECTORS), ("mfefnet", "paper")])
def test_replayed_steps_are_the_plain_ones(name, recipe, small, tmp_path, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    plain, replayed = (some_steps(name, recipe, each, Team("cuda"), small, tmp_path) for each in (False, True))
    assert len(replays) == STEPS - WARMUP - 4  # each kind of step first runs plainly
    torch.testing.assert_close(replayed, plain, rtol=1e-3, atol=1e-4)


def worker(rank, data, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(2)
    dist.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
    team = Team("cuda", dist.group.WORLD)
    torch.save(
        [some_steps("scout-n", "fast", each, team, data, folder) for each in (False, True)], folder / f"{rank}.pt"
    )
    dist.destroy_process_group()


def test_two_workers_replay_in_step(small, tmp_path):
    """Over gloo, since NCCL refuses to share a GPU. The workers meet each new shape at different steps."""
    torch.multiprocessing.spawn(worker, (small, tmp_path), nprocs=2)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    for plain, replayed in (first, second):
        torch.testing.assert_close(replayed, plain, rtol=1e-3, atol=1e-4)
    torch.testing.assert_close(first[1][1], second[1][1], rtol=0, atol=0)


class Keeper(Reporter):
    def __init__(self, file):
        self.file = file

    def checkpoint(self, progress, file):
        shutil.copy(file, self.file)


def test_a_replayed_training_resumes_learns_and_predicts_as_on_a_cpu(demo, tmp_path, monkeypatch):
    settings = {"width": 1, "train.precision": "bf16", "train.cuda_graphs": True}
    plan = in_steps(plan_for("scout-n", demo, settings, device="cuda", epochs=10), 600)
    keeper = Keeper(tmp_path / "last.safetensors")
    Trainer(plan, demo, tmp_path, Team("cuda"), keeper).fit(until=0.1)
    resumed = Trainer(plan, demo, tmp_path, Team("cuda"), keeper)
    resumed.resume(keeper.file)
    model = resumed.fit()
    assert validate(model, plan, demo.split("val"), resumed.team).ap50 > 0.8

    pixels = resumed.sampler.batch(range(2)).pixels.numpy()
    monkeypatch.setattr(points, "LEAST_LOGIT", -torch.inf)  # or rounding would decide which cells are there
    on_gpu, on_cpu = (torch_engine(model.to(device)).network(pixels) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu[1], on_cpu[1], atol=0.01)
    sure = on_cpu[1].max(1) > 0.25
    assert sure.any()
    np.testing.assert_allclose(on_gpu[0].mT[sure], on_cpu[0].mT[sure], atol=0.1)
