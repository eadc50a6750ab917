import pytest
import torch

from aerodet.assets import SPACES, STUDIES, names_in
from aerodet.config.detectors import with_settings
from aerodet.config.experiments import Study, Sweep, Trial
from aerodet.config.space import Space
from aerodet.errors import UserError
from aerodet.nn.cost import measure_cost
from aerodet.training.search import importance, propose
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from tests.helpers import plan_for

SEARCHED = [(name, key) for name in names_in(SPACES) for key in Space.read(name).parameters]


@pytest.mark.parametrize(("name", "key"), SEARCHED)
def test_each_searched_key_changes_the_loss_or_the_network(name, key, small, tmp_path):
    sweep, losses = Sweep.of(name, "demo"), set()
    company = {"loss.iou": "focal_eiou"} if key == "loss.gamma" else {}
    fixed = {"width": 0.125, "image_size": 128, "train.batch": 2, "train.crop": 64}
    for value in (values := sweep.space.choices(key, sweep.detectors[0])):
        trainer = Trainer(
            plan_for(sweep.space.detector, small, fixed | company | {key: value}), small, tmp_path, Team(), Reporter()
        )
        batches = [trainer.sampler.batch(range(2))]
        for _ in range(1 + key.startswith("train.")):  # a rate shows only after an update
            terms = trainer.learner.step(batches, 0)
        losses.add(tuple(torch.stack(list(terms.values())).tolist()))
    assert len(losses) == len(values)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss.boxes": [1]}, "the nearest is loss.box"),
        ({"loss.gamma": [0.5, 1]}, "no effect"),
        ({"loss.gamma": [0.5], "loss.iou": ["ciou", "giou"]}, "no effect"),
        ({"backbone.siem_after": [1, 2]}, "no setting"),
        ({"loss.box": {"low": -1, "high": 1}}, "greater than or equal to 0"),
        ({"loss.box": {"low": 2, "high": 1}}, "loss.box: low must be below high"),
        ({"loss.box": {"low": 0, "high": 1, "log": True}}, "above 0"),
        ({"loss.box": 3}, "loss.box should be a valid list"),
        ({"image_size": {"low": 320, "high": 640}}, "a list"),
        ({}, "at least 1"),
    ],
)
def test_a_space_is_checked_against_its_detector(parameters, message):
    with pytest.raises(UserError, match=message):
        Sweep.of({"detector": "scout-n", "parameters": parameters}, "demo")


def test_a_space_file_as_windows_saves_it(tmp_path):
    text = (SPACES / "joint.yaml").read_text().replace("0.01", "1e-2").replace("\n", " \r\n")
    (file := tmp_path / "mój space.YAML").write_bytes(text.encode("utf-8-sig"))
    assert Space.read(str(file)) == Space.read("joint")


def search(sweep, objective=lambda params: 0.1):
    base, trials = sweep.detectors[0], []
    for number in range(sweep.trials):
        params = propose(sweep.space, base, trials) if number else sweep.space.defaults(base)
        with_settings(base, params)
        trials.append(
            Trial(number=number, params=params, state="finished", ap=objective(params), rungs=[objective(params)])
        )
    return trials


def test_a_grid_tries_each_point_once_with_the_default_first():
    places = [trial.params["backbone.siem_after"] for trial in search(Sweep.of("siem", "demo", trials=50))]
    assert places[0] == 1 and sorted(places) == [0, 1, 2, 3, 4]
    assert Sweep.of("gamma", "demo").trials == 10  # 0.9 is not on its grid


@pytest.mark.parametrize("method", ["optuna", "random", "grid"])
def test_gamma_is_drawn_only_with_focal_eiou(method):
    space = {
        "detector": "mfefnet",
        "parameters": {"loss.gamma": {"low": 0, "high": 2}, "loss.iou": ["focal_eiou", "ciou"]},
    }
    trials = search(Sweep.of(space, "demo", search=method, trials=8))
    assert {("loss.gamma" in trial.params, trial.params["loss.iou"]) for trial in trials[1:]} == {
        (True, "focal_eiou"),
        (False, "ciou"),
    }
    assert len({str(trial.params) for trial in trials}) == len(trials)


def test_optuna_closes_in_on_what_matters():
    sweep = Sweep.of("lambdas", "demo", trials=30)
    trials = search(sweep, lambda params: 1 / (1 + abs(params["loss.box"] - 0.2)))
    assert sorted(trial.params["loss.box"] for trial in trials[-10:])[5] > 0.12  # a random draw's median is 0.055
    shares = importance(sweep.space, trials)
    assert max(shares, key=shares.get) == "loss.box"


@pytest.mark.parametrize("name", names_in(STUDIES))
def test_a_study_pins_its_papers_settings_and_its_rows_differ(name):
    study = Study.of(name, "demo")
    assert (study.recipe, study.overrides, study.protocol[:4]) == ("paper", [], "yolo")
    assert len({config.model_dump_json() for config in study.detectors}) == len(study.table.rows)


def test_the_ablation_has_the_papers_sizes_and_says_what_is_overridden():
    sizes = [measure_cost(config).parameters for config in Study.of("mfp-yolo-ablation", "demo").detectors]
    assert sizes == [7_046_599, 1_025_338, 1_202_578, 1_202_578, 1_479_058]
    study = Study.of("necks", "demo", epochs=2, recipe="fast", settings={"image_size": 320})
    assert study.overrides == ["image_size=320", "recipe fast instead of paper", "2 epochs instead of 300 epochs"]
    with pytest.raises(UserError, match=r"varies neck\.kind"):
        Study.of("necks", "demo", settings={"neck.kind": "pan"})
