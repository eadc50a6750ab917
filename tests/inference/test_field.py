"""Predicting, exporting and serving, with one small trained model."""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cv2
import numpy as np
import pytest
import requests

import aerodet as api
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.results import read_results
from aerodet.inference.export import write_model
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime.engines import MOST_SHAPES, open_engine
from aerodet.platform.processes import end_session
from aerodet.platform.workspace import Workspace
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from tests.helpers import aerodet_json, plan_for, read, wait_for


@pytest.fixture(scope="module", autouse=True)
def model(using, visdrone_folder, tmp_path_factory):
    with using({}):
        data, folder = read(visdrone_folder), tmp_path_factory.mktemp("model")
        plan = plan_for("scout-n", data, {"width": 0.5}, epochs=5)
        write_model(folder / "trained", Trainer(plan, data, folder, Team(), Reporter()).fit(), plan, 5, [], data)
        model, workspace = ModelFolder.open(folder / "trained").copy_to(folder / "model"), Workspace()
        workspace.registry.register(
            "field", model, workspace.tracker.start_run("field", "train"), {"detector": "scout-n"}
        )
        yield model.path


@pytest.fixture
def images(visdrone_folder):
    return visdrone_folder / "VisDrone2019-DET-val" / "images"


def test_whoever_can_read_a_models_graph_can_read_all_of_it(model):
    assert len({file.stat().st_mode for file in (model.parent / "trained").iterdir()}) == 1


def test_every_format_holds_the_same_boxes(model, images, tmp_path):
    for format in ("coco", "visdrone", "yolo"):
        for _ in range(2):  # earlier predictions may be replaced
            api.predict(model, images, tmp_path / format, format=format, confidence=0.001)
    data = read(images.parent)
    expected = list(predict_samples(api.load(model), data.samples, data.classes))
    assert min(map(len, expected)) > 10
    for results in (tmp_path / "coco/predictions.json", tmp_path / "visdrone"):
        for written, found in zip(read_results(results, data, data.samples, print), expected, strict=True):
            assert written.labels.tolist() == found.labels.tolist()
            assert written.boxes == pytest.approx(found.boxes, abs=0.011)
    image = next(images.iterdir())
    found, (height, width, _) = api.load(model)(image, 0.001), cv2.imread(image).shape
    rows = np.loadtxt(tmp_path / "yolo" / f"{image.stem}.txt")
    assert rows[:, 0].tolist() == found.labels.tolist()
    assert (rows[:, 1:3] - rows[:, 3:5] / 2) * (width, height) == pytest.approx(found.boxes[:, :2], abs=0.01)


@pytest.mark.parametrize(
    ("format", "name", "text"), [("yolo", "a.txt", "0 .5 .5 .1 .1"), ("coco", "predictions.json", "[]")]
)
def test_a_users_own_file_is_not_replaced(model, images, tmp_path, format, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(api.UserError, match="would be replaced"):
        api.predict(model, shutil.copy(next(images.iterdir()), tmp_path / "a.jpg"), tmp_path, format=format)


def test_a_video_gives_a_video_and_a_broken_one_does_not_end_the_job(model, images, tmp_path):
    (source := tmp_path / "flight é").mkdir()
    frames = [cv2.resize(cv2.imread(path), (320, 240)) for path in sorted(images.iterdir())]
    writer = cv2.VideoWriter(source / "clip 1.MP4", cv2.VideoWriter.fourcc(*"mp4v"), 12, (320, 240))
    for frame in frames:
        writer.write(frame)
    writer.release()
    (source / "broken.mov").write_text("no video")
    for _ in range(2):
        done = aerodet_json("predict", model, source, "--out", source)
        assert (done["images"], done["unreadable"]) == (len(frames), [str(source / "broken.mov")])
    drawn = cv2.VideoCapture(source / "clip 1.boxes.mp4")
    assert (drawn.get(cv2.CAP_PROP_FRAME_COUNT), drawn.get(cv2.CAP_PROP_FPS)) == (len(frames), 12)

    api.predict(model, source / "clip 1.MP4", tmp_path / "rows", format="visdrone")
    counts = [len(path.read_text().splitlines()) for path in sorted(tmp_path.glob("rows/clip 1/*.txt"))]
    assert counts == [len(found) for _, found in api.detect(api.load(model), source)] and min(counts) > 0


@pytest.mark.parametrize(("engine", "name"), [(None, "OpenVINO"), ("onnxruntime", "ONNX Runtime")])
def test_a_result_does_not_depend_on_its_company(model, images, engine, name):
    predictor, files = api.load(model, engine=engine or "openvino"), sorted(images.iterdir())
    assert predictor.engine.name.startswith(name)
    others = [np.zeros((50, 900, 3), np.uint8), *files[::-1]]
    for file, found in zip(files, list(predictor.stream([*others, *files]))[len(others) :], strict=True):
        assert found.boxes.tolist() == predictor(file).boxes.tolist()


def test_the_graphs_for_usual_shapes_agree_with_the_general_one(model):
    general, usual = (open_engine(model / "model.onnx", "openvino-fp32", side).network for side in (0, 256))
    for height in [*range(32, 32 * (MOST_SHAPES + 2), 32), 32]:  # the first comes again after it was dropped
        pixels = np.random.default_rng(height).integers(256, size=(1, height, 256, 3), dtype=np.uint8)
        for ours, expected in zip(usual(pixels), general(pixels), strict=True):
            np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("format", ["onnx", "openvino", "int8"])
def test_an_export_is_scored_and_predicts(model, visdrone_folder, tmp_path, format):
    exported = api.export(model, tmp_path / "export", format=format, data=visdrone_folder, most_loss=0.1)
    assert {"ap50", "ap", "ap_small"} <= exported.export.keys()
    assert api.evaluate(visdrone_folder, model=exported.path).ap == pytest.approx(exported.export["ap"], abs=0.01)


def test_an_export_that_loses_too_much_is_refused(model, visdrone_folder, tmp_path):
    import onnx

    graph = onnx.load((copy := shutil.copytree(model, tmp_path / "copy")) / "model.onnx")
    weights = max(graph.graph.initializer, key=lambda tensor: len(tensor.dims) == 4)
    weights.raw_data = bytes(len(weights.raw_data))
    onnx.save(graph, copy / "model.onnx")
    with pytest.raises(api.AerodetError, match="refused: its ap50"):
        api.export(copy, tmp_path / "export", data=visdrone_folder)
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


def test_pull_notices_a_changed_file(tmp_path):
    (stored,) = Workspace().home.glob("store/mlflow/**/runtime/tiles.py")
    original = stored.read_bytes()
    stored.write_bytes(original + b"#")
    try:
        with pytest.raises(api.AerodetError, match="not the ones that were registered"):
            api.pull("field/1", tmp_path / "model")
    finally:
        stored.write_bytes(original)
    assert not list(tmp_path.iterdir())


def test_mlflow_serves_a_pulled_model_to_several_clients(model, images, tmp_path):
    def ask(*files):
        records = [{"image": base64.b64encode(content).decode()} for content in files]
        return requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": records})

    def is_up():
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/ping").ok

    pulled = api.pull("field/1", tmp_path / "model").path
    assert not {"aerodet", "torch", "ray", "kfp"} & {
        line.split("=")[0] for line in (pulled / "requirements.txt").read_text().split()
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", pulled, "--env-manager=local", f"--port={port}"]
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}  # noqa: PTH120
    server = subprocess.Popen(command, start_new_session=True, env=os.environ | path)
    try:
        wait_for(is_up, 90)
        files = [path.read_bytes() for path in images.iterdir()] * 4
        with ThreadPoolExecutor(8) as clients:
            counts = [len(answer.json()["predictions"][0]["detections"]) for answer in clients.map(ask, files)]
        assert counts == list(map(len, api.load(model).stream(files)))

        huge = (
            cv2.imencode(".jpg", np.zeros((800, 800), np.uint8))[1].tobytes().replace(b"\x03\x20" * 2, b"\xea\x60" * 2)
        )
        for content, message in [(b"text", "not a readable"), (huge, "more than the limit")]:
            answer = ask(files[0], content)
            assert (
                answer.status_code == 400 and "Image 1" in answer.text and message in json.loads(answer.text)["message"]
            )
    finally:
        end_session(server.pid)
