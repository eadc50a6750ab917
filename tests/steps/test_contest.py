"""Who becomes champion, in a real registry, among real models."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from aerodet.data.prepared import content_hash
from aerodet.errors import UserError
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import score
from aerodet.inference.export import write_model
from aerodet.inference.folder import ModelFolder
from aerodet.platform.workspace import Workspace
from aerodet.steps.contest import Challenger
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from tests.helpers import plan_for, subset


@pytest.fixture(scope="module")
def workspace(using):
    with using({}):
        yield Workspace()


@pytest.fixture(scope="module")
def trained(small, tmp_path_factory):
    plans = {"weak": plan_for("scout-n", small, epochs=1), "strong": plan_for("scout-n", small, epochs=12)}
    cache = tmp_path_factory.mktemp("cache")
    return {kind: (plan, Trainer(plan, small, cache, Team(), Reporter()).fit()) for kind, plan in plans.items()}


@pytest.fixture
def arena(workspace, trained, small, tmp_path):
    class Arena:
        name, registry, said = uuid.uuid4().hex, workspace.registry, []

        def register(self, kind, data=small, seen=(), classes=None):
            plan, detector = trained[kind]
            plan = plan.model_copy(update={"classes": classes or plan.classes})
            write_model(folder := tmp_path / uuid.uuid4().hex, detector, plan, 1, [s.digest for s in seen], data)
            model, val = ModelFolder.open(folder), data.split("val")
            predictions = list(predict_samples(model.predictor(), val, data.classes))
            tags = {
                "detector": kind,
                "ap": str(score(val, predictions, data.classes).ap),
                "data_hash": content_hash(data),
                "predictions": "not/saved",
            }
            version = self.registry.register(self.name, model, workspace.tracker.start_run(kind, "train"), tags)
            return Challenger(
                version, model, val, data.classes, predictions, self.registry, self.said.append, tags["data_hash"]
            )

        def contend(self, challenger):
            self.registry.contend(challenger.version, "champion", challenger.beats)
            return int(self.registry.find(self.name).version)

        def enter(self, *arguments, **options):
            return self.contend(self.register(*arguments, **options))

    return Arena()


def test_only_a_better_model_takes_over(arena):
    assert [arena.enter(kind) for kind in ("weak", "strong", "weak", "strong")] == [1, 2, 2, 2]


def test_the_holder_is_scored_again_on_other_data(arena, demo):
    holder = arena.register("weak")
    arena.contend(holder)
    arena.registry.client.set_model_version_tag(arena.name, "1", "ap", "0.999")  # as if its own data had been easy
    assert arena.enter("strong", subset(demo, slice(8), slice(10, 14))) == 2
    assert "On the 4 val images" in arena.said[0]


def test_images_that_either_model_saw_are_left_out(arena, small):
    arena.enter("weak", seen=small.split("val")[:2])
    assert arena.enter("strong", seen=small.split("val")[1:3]) == 2
    assert "On the 2 val images" in arena.said[0]


def test_a_model_with_other_classes_does_not_take_over(arena, small):
    arena.enter("weak")
    classes = ["car", "bus", "person", "ship"]
    assert arena.enter("strong", replace(small, classes=classes), classes=classes) == 1
    assert "classes differ" in arena.said[0]


def test_a_champion_set_by_hand_stays_until_it_is_unpinned(arena):
    arena.enter("weak")
    strong = arena.register("strong")
    arena.contend(strong)
    arena.registry.client.set_registered_model_alias(arena.name, "champion", "1")  # as MLflow's UI does
    assert arena.contend(strong) == 1
    arena.registry.promote(arena.registry.find(arena.name), pin=False)
    assert arena.contend(strong) == 2
    arena.registry.promote(arena.registry.find(f"models:/{arena.name}/1"), pin=True)
    assert arena.contend(strong) == 1


def test_of_several_at_once_the_best_wins(arena):
    challengers = [arena.register(kind) for kind in ("weak", "strong", "weak", "weak")]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(arena.contend, challengers))
    assert int(arena.registry.find(arena.name).version) == 2


def test_a_missing_model_is_named(arena):
    arena.enter("weak")
    for reference, message in [
        ("nobody", "no model called nobody"),
        (f"{arena.name}/7", "@champion is"),
        ("a b", "neither"),
    ]:
        with pytest.raises(UserError, match=message):
            arena.registry.find(reference)
