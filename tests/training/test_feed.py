import multiprocessing
import time
from contextlib import closing
from itertools import count

import psutil
import pytest
import torch

from aerodet.errors import UserError
from aerodet.training.feed import Order, from_helpers
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from tests.helpers import cuda, plan_for

CPU = torch.device("cpu")


@pytest.fixture
def trainer(small, tmp_path):
    return Trainer(plan_for("mfp-yolo", small, {"train.first_zoom": 0.5}), small, tmp_path, Team(), Reporter())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
def test_helpers_give_the_samplers_batches_in_order(device, trainer):
    orders = [Order([range(6 * n, 6 * n + 3), range(6 * n + 3, 6 * n + 6)], n / 12) for n in range(12)]
    steps = list(from_helpers(trainer.sampler, iter(orders), torch.device(device), 2))
    for order, batches in zip(orders, steps, strict=True):
        for numbers, batch in zip(order.numbers, batches, strict=True):
            expected = trainer.sampler.batch(numbers, order.progress)
            real = expected.labels.shape[1]
            torch.testing.assert_close(
                batch._replace(boxes=batch.boxes[:, :real], labels=batch.labels[:, :real]), expected
            )
            assert batch.labels.shape[1] == 64 and (batch.labels[:, real:] == -1).all()
            assert batch.pixels.is_pinned() == (device == "cuda")


@pytest.mark.parametrize("name", ["mfefnet", "mfp-yolo", "scout-n"])
def test_padded_boxes_leave_the_loss_as_it_is(name, small, tmp_path):
    trainer = Trainer(plan_for(name, small), small, tmp_path, Team(), Reporter())
    (padded,) = from_helpers(trainer.sampler, iter([Order([range(4)], 1)]), CPU, 1)
    expected = trainer.learner.compute_gradients([trainer.sampler.batch(range(4))])
    torch.testing.assert_close(trainer.learner.compute_gradients(padded), expected)


def test_a_helpers_error_reaches_the_training_and_the_helpers_end(trainer, monkeypatch):
    def fail(*_):
        raise UserError("no such crop")

    monkeypatch.setattr(trainer.sampler, "batch", fail)
    before = multiprocessing.active_children()
    with pytest.raises(UserError, match="no such crop"):
        next(from_helpers(trainer.sampler, (Order([[n]], 1) for n in count()), CPU, 2))
    assert set(multiprocessing.active_children()) <= set(before)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_helpers_end_when_their_training_is_killed(trainer):
    context = multiprocessing.get_context("fork")
    fed = context.Event()

    def train():
        with closing(from_helpers(trainer.sampler, (Order([[n]], 1) for n in count()), CPU, 3)) as steps:
            next(steps)
            fed.set()
            time.sleep(60)

    (training := context.Process(target=train)).start()
    assert fed.wait(30)
    helpers = psutil.Process(training.pid).children()
    training.kill()
    training.join()
    _, left = psutil.wait_procs(helpers, 3)
    assert len(helpers) == 3 and all(helper.status() == psutil.STATUS_ZOMBIE for helper in left)
