"""Sweeps and studies through their pipelines."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from aerodet.assets import SPACES, names_in
from aerodet.config.detectors import load_detector
from aerodet.platform.workspace import Workspace
from tests.helpers import COMMAND, aerodet, aerodet_json, processes_of, wait_for

SPACE = "{detector: scout-n, search: grid, parameters: {train.lr: [1.0e-5, 0.02, 1.0e+30]}}"


def test_a_killed_sweep_keeps_its_trials_and_ends_in_a_model(home, visdrone_folder):
    def ended():
        records = {path: path.read_text() for path in home.glob("store/runs/*/trials/*/trial.json")}
        return {path: text for path, text in records.items() if json.loads(text)["state"] in ("finished", "pruned")}

    options = ["--data", visdrone_folder, "--epochs", 6, "--set", "width=0.25", "--set", "train.lr=0.007"]
    with subprocess.Popen([*COMMAND, "tune", SPACE, *map(str, options)]) as first:
        wait_for(ended)
        first.kill()
    wait_for(lambda: not processes_of(home), seconds=20)
    before = ended()
    result = aerodet_json("runs", "resume", aerodet_json("runs", "list")[0]["run_id"])
    assert before.items() <= ended().items()

    trials = {trial["params"]["train.lr"]: trial for trial in result["trials"]}
    assert [trials[lr]["state"] for lr in (0.007, 0.02, 1e-5, 1e30)] == ["finished", "finished", "pruned", "failed"]
    assert trials[0.007]["number"] == 0 and "diverged" in trials[1e30]["error"]
    assert result["best"] == result["trials"][0] == trials[0.02]
    assert result["champion"]["ap"] == pytest.approx(result["best"]["ap"], abs=0.02)
    assert load_detector(result["detector_file"]).train.lr == 0.02
    assert f"Trial {result['best']['number']} is best" in Path(result["trials_report"]).read_text()
    plans = [json.loads(path.read_text()) for path in home.glob("store/runs/*/trials/*/plan.json")]
    assert (
        len({(plan["budget"]["steps"], plan["image_size"], plan["detector"]["train"]["batch"]) for plan in plans}) == 1
    )

    children = {child.info.run_name: child for child in Workspace().tracker.children(result["run_id"])}
    assert len(children) == len(trials) + 1
    for lr, status in [(0.02, "FINISHED"), (1e-5, "KILLED"), (1e30, "FAILED")]:
        child = children[f"trial {trials[lr]['number']}"]
        assert (child.info.status, child.data.tags["aerodet.trial"]) == (status, trials[lr]["state"])

    Workspace().store.write("predictions/a-run/some-data.parquet", b"from a contest")
    assert aerodet_json("gc")["freed"] is False and list(home.glob("store/runs/**/step-*"))
    assert aerodet_json("gc", "--yes")["freed"] and not list(home.glob("store/runs/**/step-*"))
    assert not list(home.glob("store/predictions/**/*.parquet"))
    assert aerodet_json("export", "scenes", "--out", home / "export")["images"] == 7  # the model keeps its data


@pytest.mark.long
def test_a_study_gives_a_table_with_mean_and_spread(home, visdrone_folder):
    options = ["--data", visdrone_folder, "--epochs", 1, "--seeds", 2, "--set", "width=0.125", "--set", "image_size=64"]
    shown = aerodet("study", "heads", *options).stdout
    assert shown.index("Overridden: width=0.125; image_size=64; 1 epoch instead of 300 epochs") < shown.index("PCD")
    result = aerodet_json("runs", "resume", aerodet_json("runs", "list")[0]["run_id"])
    rows = [(row["name"], row["seeds"], row["published_ap50"]) for row in result["rows"]]
    assert rows == [("coupled", 2, 0.331), ("YOLOX", 2, 0.361), ("PCD", 2, 0.344)]
    assert all(row["ap50_spread"] >= 0 and row["latency_ms"] > 0 for row in result["rows"])
    assert result["protocol"] == "yolov5" and "does not reproduce" in Path(result["report"]).read_text()
    plans = [json.loads(path.read_text())["detector"] for path in home.glob("store/runs/*/trials/*/plan.json")]
    assert len({(plan["head"]["kind"], plan["train"]["seed"]) for plan in plans}) == 6


@pytest.mark.long
def test_a_share_of_a_gpu_that_is_not_there_is_refused(home):
    options = ["--data", "demo", "--gpus", 0.5]
    assert (
        "there is no GPU"
        in aerodet("tune", "scout", *options, status=2, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}).stderr
    )


@pytest.mark.long
@pytest.mark.parametrize(("space", "workers"), [*((name, 1) for name in names_in(SPACES)), ("scout", 2)])
def test_each_shipped_space_ends_in_a_registered_model(home, visdrone_folder, space, workers):
    options = ["--trials", 2, "--epochs", 1, "--workers", workers, "--set", "width=0.125", "--set", "image_size=128"]
    result = aerodet_json(
        "tune", space, "--data", visdrone_folder, *options, *["--final-epochs", 2] * (space == "gamma")
    )
    assert [trial["state"] in ("finished", "pruned") for trial in result["trials"]] == [True] * 2
    assert Workspace().open_model("scenes@champion").plan.budget.epochs == (2 if space == "gamma" else None)
    assert not processes_of(home)
