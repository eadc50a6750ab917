"""Two real gloo workers against one."""

import os
from copy import deepcopy

import pytest
import torch
import torch.distributed as dist
import torch.multiprocessing

from aerodet.training.calibration import calibrated
from aerodet.training.learner import NORM_SETTLING_STEPS
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from aerodet.training.validation import validate
from tests.helpers import DETECTORS, plan_for

BATCH = 5  # so the shares are uneven


def measure(team, data, folder):
    results = {}
    for name in DETECTORS:
        plan = plan_for(name, data, {"train.batch": BATCH, "train.crop": 96, "train.accumulate": 2})
        trainer = Trainer(plan, data, folder, team, Reporter())
        trainer.learner.model.eval()  # batch norm aside
        for case in ("all", "none on the second worker"):
            batches = []
            for first in (0, BATCH):
                numbers = torch.arange(first, first + BATCH)[team.rank :: team.size]
                batches.append(batch := trainer.sampler.batch(numbers.tolist()))
                if case != "all":
                    batch.labels[(numbers - first) % 2 == 1] = -1
            trainer.learner.compute_gradients(batches)
            results[name, case] = torch.cat([p.grad.flatten() for p in trainer.learner.model.parameters()])

    plan = plan_for("scout-n", data, {"train.batch": 4, "width": 0.5, "train.growth": [0.5]}, epochs=3)
    trainer = Trainer(plan, data, folder, team, Reporter())
    model = trainer.fit()
    results["shared"] = validate(model, plan, data.split("val"), team).ap50
    results["alone"] = validate(model, plan, data.split("val"), Team()).ap50
    results["weights"] = deepcopy(model.state_dict())
    trainer.learner.steps += NORM_SETTLING_STEPS
    trainer.learner.step([trainer.sampler.batch([team.rank])], 0.9)
    results["frozen"] = trainer.learner.model.state_dict()

    plan = plan_for("mfefnet", data, {"train.calibration_batches": 3})
    trainer = Trainer(plan, data, folder, team, Reporter())
    results["calibrated"] = calibrated(trainer.learner.model, plan, trainer.sampler.cache, team).state_dict()
    for parameter in trainer.learner.model.parameters():
        parameter.grad = torch.randn_like(parameter)
    trainer.learner.optimizers[0].step()
    results["after muon"] = trainer.learner.model.state_dict()
    return results


def worker(rank, data, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
    torch.save(measure(Team("cpu", dist.group.WORLD), data, folder), folder / f"{rank}.pt")
    dist.destroy_process_group()


@pytest.fixture(scope="module")
def results(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    torch.multiprocessing.spawn(worker, (small, folder), nprocs=2)
    return measure(Team(), small, folder), *(torch.load(folder / f"{rank}.pt") for rank in range(2))


@pytest.mark.parametrize("case", ["all", "none on the second worker"])
@pytest.mark.parametrize("name", DETECTORS)
def test_two_workers_give_the_gradient_of_one(results, name, case):
    alone, *workers = (result[name, case] for result in results)
    for gradient in workers:
        assert (gradient - alone).norm() < 1e-4 * alone.norm()


@pytest.mark.parametrize("work", ["calibrated", "after muon"])
def test_work_that_the_workers_divide_gives_the_result_of_one(results, work):
    for result in results[1:]:
        torch.testing.assert_close(result[work], results[0][work], rtol=1e-3, atol=1e-4)


def test_shared_validation_counts_each_image_once(results):
    _, first, second = results
    assert first["shared"] == second["shared"] == first["alone"] > 0


@pytest.mark.parametrize("state", ["weights", "frozen"])
def test_the_workers_end_with_one_model(results, state):
    torch.testing.assert_close(results[1][state], results[2][state], rtol=0, atol=0)
