"""Both papers' detectors, on two workers, from VisDrone files to a champion, with a real MinIO and MLflow server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

import aerodet as api
from aerodet.platform.workspace import Workspace
from tests.helpers import aerodet, aerodet_json, detections_of, processes_of, read
from tests.reference import coco500_by_pycocotools

WITHOUT_AERODET = """
import json, pathlib, sys
sys.modules.update(dict.fromkeys(["aerodet", "torch", "ray", "kfp"]))
import mlflow, pandas
model = mlflow.pyfunc.load_model("models:/scenes@champion")
model.predict(model.input_example)
images = pandas.DataFrame({"image": [pathlib.Path(path).read_bytes() for path in sys.argv[1:]]})
print(json.dumps(model.predict(images, params={"confidence": 0.001})["detections"].tolist()))
"""


@pytest.fixture(scope="module", autouse=True)
def result(using, servers, visdrone_folder):
    with using(servers):
        options = ["--detectors", "mfefnet,mfp-yolo", "--workers", 2, "--epochs", 3, "--set", "width=0.25"]
        options += ["--set", "mfefnet:width=0.125", "--set", "mfefnet:image_size=192"]
        yield aerodet_json("run", "--data", visdrone_folder, *options)


@pytest.fixture
def images(visdrone_folder):
    return visdrone_folder / "VisDrone2019-DET-val" / "images"


def test_the_best_detector_is_champion(result):
    assert {each["detector"] for each in result["detectors"]} == {"mfefnet", "mfp-yolo"}
    assert result["champion"] == max(result["detectors"], key=lambda each: each["ap"])
    assert result["champion"]["ap50"] > 0.3
    for each in result["detectors"]:
        assert int(Workspace().registry.find(f"scenes@best-{each['detector']}").version) == each["version"]
    assert cv2.imread(result["picture"]).size
    assert not processes_of(os.environ["AERODET_HOME"])


def test_artifacts_are_in_minio_and_metrics_in_mlflow(result):
    workspace = Workspace()
    version = workspace.registry.find("scenes")
    assert workspace.store.uri == "s3://aerodet"
    assert f"data/{version.tags['data_hash']}/index.parquet" in workspace.store.keys(
        f"data/{version.tags['data_hash']}"
    )
    assert workspace.store.keys(f"runs/{result['run_id']}/detectors/mfefnet/checkpoints")
    assert workspace.store.read(f"mlflow/{workspace.tracker.experiment_id}/{version.run_id}/artifacts/model/MLmodel")

    tracked = workspace.tracker.client.get_run(version.run_id)
    assert (tracked.info.status, tracked.data.params["width"]) == ("FINISHED", "0.25")
    assert tracked.data.metrics["coco500/ap"] == result["champion"]["ap"]
    assert {"train/loss", "coco/ap", "coco500/ap_by_class/car", "coco/ap_by_size/small"} <= set(tracked.data.metrics)
    assert len(workspace.tracker.client.get_metric_history(version.run_id, "val/coco500/ap")) == 3


def test_the_registered_model_gives_its_registered_score_without_aerodet(result, images):
    data = read(images.parent)
    command = [sys.executable, "-c", WITHOUT_AERODET, *(sample.location.path for sample in data.samples)]
    output = subprocess.check_output(command, env=os.environ | {"MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false"})
    predictions = [
        detections_of(
            [[row[corner] for corner in ("x1", "y1", "x2", "y2")] for row in rows],
            [row["score"] for row in rows],
            [data.classes.index(row["class_name"]) for row in rows],
        )
        for rows in json.loads(output)
    ]
    registered = result["champion"]["ap"], result["champion"]["ap50"]
    assert coco500_by_pycocotools(data.samples, predictions, 10) == pytest.approx(registered, abs=1e-6)


def test_eval_of_the_model_and_of_its_result_files_agree(result, visdrone_folder, images, tmp_path):
    assert aerodet_json("eval", "--data", visdrone_folder, "--model", "scenes")["ap"] == result["champion"]["ap"]
    aerodet("predict", "scenes@champion", images, "--out", tmp_path, "--format", "visdrone", "--conf", 0.001)
    # The files round their boxes, and among so few objects one that crosses a threshold shows.
    assert api.evaluate(images.parent, predictions=tmp_path).ap == pytest.approx(result["champion"]["ap"], abs=0.01)
    whole = api.evaluate(images.parent, predictions=tmp_path).ap
    next(tmp_path.glob("*.txt")).unlink()
    assert api.evaluate(images.parent, predictions=tmp_path).ap < whole


def test_a_pulled_model_works_offline(images, tmp_path, monkeypatch):
    folder = Path(aerodet_json("pull", "scenes", "--out", tmp_path / "model")["path"])
    assert "already holds" in aerodet("pull", "scenes", "--out", folder, status=2).stderr
    assert not [path for path in folder.rglob("*") if path.suffix in (".pkl", ".pt", ".pth")]
    expected = api.load("scenes")(next(images.iterdir()).read_bytes(), 0.01)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", "unreachable:")
    assert api.load(folder)(next(images.iterdir()).read_bytes(), 0.01).boxes.tolist() == expected.boxes.tolist()
    card = next(folder.rglob("model.json"))
    card.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(api.UserError, match="format version 99"):
        api.load(folder)


def test_predict_skips_a_broken_file_and_replaces_nothing_of_the_users(images, tmp_path):
    split = shutil.copytree(images.parent, tmp_path / "flight 1")
    (split / "images" / "broken.jpg").write_text("no image")
    originals = {path: path.read_bytes() for path in split.glob("*/*")}
    for _ in range(2):
        done = api.predict("scenes", split, out=split)
        assert (done.images, [path.name for path in done.unreadable]) == (7, ["broken.jpg"])
    assert len(list(split.glob("images/*.boxes.jpg"))) == 7
    with pytest.raises(api.UserError, match="not a result file"):
        api.predict("scenes", split / "images", split / "annotations", format="visdrone")
    assert {path: path.read_bytes() for path in originals} == originals


def test_a_run_starts_from_a_registered_model_with_other_classes(result):
    options = ["--data", "demo", "--epochs", 1, "--set", "train.init=scenes@best-mfp-yolo", "--detectors", "mfp-yolo"]
    assert "whose width is 0.25, not 1.0" in aerodet("run", *options, status=2).stderr
    aerodet("run", *options, "--set", "width=0.25", "--set", "image_size=64", "--set", "train.lr=1e-9")
    parent, child = (Workspace().open_model(name) for name in ("scenes@best-mfp-yolo", "demo"))
    assert child.plan.detector.train.init.startswith("scenes/")
    assert child.plan.classes != parent.plan.classes
    first_layers = (next(model.detector().parameters()).detach() for model in (parent, child))
    assert (next(first_layers) - next(first_layers)).abs().max() < 1e-4


def test_promote_rolls_back_and_forth(result):
    loser, winner = sorted(result["detectors"], key=lambda each: each["ap"])
    assert aerodet_json("promote", f"scenes/{loser['version']}")["pinned"]
    assert Workspace().registry.find("scenes").tags["detector"] == loser["detector"]
    assert not api.promote(f"scenes/{winner['version']}", pin=False).pinned
