"""Each feature through each interface, on a small input and a large one. The runs are real; history is generated.

DATA is in VisDrone's layout. Name some of the parts to run only those.
"""

import argparse
import base64
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import psutil
import requests

import aerodet
from aerodet.inference.runtime import decode
from aerodet.platform.processes import end_session
from aerodet.platform.workspace import Workspace
from benchmarks.common import hardware, markdown
from benchmarks.faces import command, console, seconds
from tests.kubeflow import stand_in

Rows = Iterator[list[str]]

SCOUT = ["--detectors", "scout-n"]
BRIEFLY = 0.05
FEW, COPIES = 8, 5
RUNS, VERSIONS = 1000, 200
HUGE_SIDE, FRAMES = 20_000, 10_000
CLIENTS, SERVING_SECONDS = 8, 60


class Bench:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch, self.model = data, scratch, scratch / "model"
        self.both = ["demo", str(data)]
        self.val = sorted(data.glob("*val/images/*"))
        self.few = scratch / "few"
        for split in data.glob("*/images"):
            for image in sorted(split.iterdir())[:FEW]:
                for file in (image, split.parent / "annotations" / f"{image.stem}.txt"):
                    (copy := self.few / file.relative_to(data)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, copy)
        (many := scratch / "many").mkdir()
        self.many = [
            Path(shutil.copy(file, many / f"{copy}-{file.name}")) for copy in range(COPIES) for file in self.val
        ]

    def out(self) -> str:
        return tempfile.mkdtemp(dir=self.scratch)

    def run(self) -> Rows:
        whole = seconds(partial(command, "run", "--data", self.data, *SCOUT, "--minutes", 1, "--name", "bench"))
        ap50 = float(Workspace().registry.find("bench").tags["ap50"])
        yield ["run, scout-n for 1 minute", "command", "", f"{whole}, to {100 * ap50:.1f} AP50"]
        aerodet.pull("bench", self.model)
        scoring = seconds(partial(command, "eval", "--model", self.model, "--data", self.data))
        yield ["scoring its model alone", "command", "", scoring]

    def pipelines(self) -> Rows:
        """With next to no training, so that the time is the pipeline's own."""
        table = "{title: two, detector: scout-n, rows: [{name: a}, {name: b, settings: {loss.iou: ciou}}]}"
        features: dict[str, tuple[str, list[str], dict[str, Any], dict[str, Any]]] = {
            "run": ("train", [], {"detectors": "scout-n"}, {}),
            "tune": ("sweep", ["scout"], {"trials": 2}, {"space": "scout"}),
            "study": ("study", [table], {"seeds": 1}, {"own_study": table}),
        }

        def by_command(data: str) -> None:
            command(feature, *subject, "--data", data, *(f"--{key}={value}" for key, value in options.items()))

        def by_python(data: str) -> None:
            getattr(aerodet, feature)(*subject, data, **options)

        def by_console(data: str) -> None:
            page = ask(f"/new/{pipeline}", options | fields | {"data": data, "action": "start"})
            aerodet.follow(page.url.rpartition("/")[2])

        with console() as ask:
            for feature in features:
                pipeline, subject, options, fields = features[feature]
                options["minutes"] = BRIEFLY
                for face, call in {"command": by_command, "Python": by_python, "console": by_console}.items():
                    yield [feature, face, *(seconds(partial(call, data)) for data in self.both)]

    def chores(self) -> Rows:
        yield ["--help", "command", seconds(partial(command, "--help"), 5), ""]
        yield ["models", "command", *(seconds(partial(command, "models", *name)) for name in (["scout-n"], []))]
        yield ["models", "Python", *(seconds(partial(aerodet.models, name)) for name in ("scout-n", None))]
        yield ["compile", "command", seconds(partial(command, "compile", "--image=a:1", "--out", self.scratch)), ""]
        yield ["compile", "Python", seconds(partial(aerodet.compile, "a:1", self.scratch)), ""]
        with stand_in() as kubeflow:
            yield ["upload", "command", seconds(partial(command, "upload", "--image=a:1", *kubeflow.options)), ""]
            yield ["upload", "Python", seconds(partial(aerodet.upload, "a:2", kubeflow.host)), ""]

    def push(self) -> Rows:
        """To the MinIO of `up`, each time to a place of its own."""
        yield ["up", "command", seconds(partial(command, "up")), ""]
        sets = [self.few, self.data]
        try:
            bucket = aerodet.up()["AERODET_STORE"]
            with patch.dict(os.environ, AERODET_STORE=""):
                words = ["data", "push", "--to", f"{bucket}/a"]
                yield ["data push", "command", *(seconds(partial(command, *words, data)) for data in sets)]
                yield [
                    "data push",
                    "Python",
                    *(seconds(partial(aerodet.push, data, to=f"{bucket}/b")) for data in sets),
                ]
        finally:
            down = seconds(partial(command, "down"))
        yield ["down", "command", down, ""]

    def data_and_scores(self) -> Rows:
        evaluating, exporting = ["eval", "--model=bench"], ["export", "bench", "--format=int8", "--most-loss=1"]
        calls: dict[tuple[str, str], Callable[[Path], object]] = {
            ("check", "command"): partial(command, "check"),
            ("check", "Python"): aerodet.check,
            ("check", "console"): lambda data: ask("/new/train", {"data": data, "action": "check"}),
            ("eval", "command"): partial(command, *evaluating, "--data"),
            ("eval", "Python"): partial(aerodet.evaluate, model="bench"),
            ("eval with its report", "pipeline"): partial(command, *evaluating, "--record", "--data"),
            ("export as INT8", "command"): lambda data: command(*exporting, "--out", self.out(), "--data", data),
            ("export as INT8", "Python"): lambda data: aerodet.export(
                "bench", self.out(), format="int8", data=data, most_loss=1
            ),
        }
        with console() as ask:
            for names, call in calls.items():
                yield [*names, *(seconds(partial(call, data)) for data in (self.few, self.data))]

    def predict(self) -> Rows:
        import mlflow
        import pandas as pd

        def by_command(source: Path) -> None:
            command("predict", self.model, source, "--out", self.scratch / "out", "--format", "visdrone")

        def by_python(files: list[Path]) -> None:
            list(predictor.stream(files))

        def by_mlflow(files: list[Path]) -> None:
            served.predict(pd.DataFrame({"image": [file.read_bytes() for file in files]}))

        predictor, served = aerodet.load(self.model), mlflow.pyfunc.load_model(str(self.model))
        yield [
            "predict",
            "command",
            *(seconds(partial(by_command, each)) for each in (self.val[0], self.many[0].parent)),
        ]
        for name, call in {"Python": by_python, "MLflow model": by_mlflow}.items():
            call(self.val[:4])
            yield ["predict", name, seconds(partial(call, self.val[:1]), 5), seconds(partial(call, self.many))]
        with console() as ask:
            yield ["predict", "console", seconds(partial(ask, "/models/bench/1/try", self.val[0].read_bytes()), 5), ""]

    def huge(self) -> Rows:
        photo = decode(self.val[0].read_bytes())[..., ::-1]
        repeats = [-(-HUGE_SIDE // side) for side in photo.shape[:2]]
        cv2.imwrite(str(image := self.scratch / "huge.jpg"), np.tile(photo, (*repeats, 1))[:HUGE_SIDE, :HUGE_SIDE])
        writer = cv2.VideoWriter(
            str(video := self.scratch / "long.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 96)
        )
        for frame in range(FRAMES):
            writer.write(np.ascontiguousarray(photo[frame % 600 :][:96, :640]))
        writer.release()
        for name, source in {f"{HUGE_SIDE:,}² pixels": image, f"{FRAMES:,} frames of 640×96": video}.items():
            began, peak = time.perf_counter(), command("predict", self.model, source, "--out", self.scratch / "drawn")
            yield [
                f"predict and draw, {name}",
                "command",
                "",
                f"{time.perf_counter() - began:.0f} s, peak {peak:,.0f} MB",
            ]

    def serve(self) -> Rows:
        bodies = [
            json.dumps({"dataframe_records": [{"image": base64.b64encode(f.read_bytes()).decode()}]}) for f in self.val
        ]
        ask = partial(requests.post, "http://127.0.0.1:5055/invocations", headers={"Content-Type": "application/json"})

        def client(first: int, until: float) -> int:
            count = 0
            while time.monotonic() < until:
                ask(data=bodies[(first * 17 + count) % len(bodies)]).raise_for_status()
                count += 1
            return count

        words = ["mlflow", "models", "serve", "-m", str(self.model), "--env-manager=local", "--port=5055"]
        server = subprocess.Popen(words, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            while server.poll() is None:
                time.sleep(1)
                with suppress(requests.ConnectionError):
                    alone = seconds(lambda: ask(data=bodies[0]), 5)
                    break
            answers, memory = 0, []
            for _ in range(3):
                with ThreadPoolExecutor(CLIENTS) as pool:
                    answers += sum(
                        pool.map(partial(client, until=time.monotonic() + SERVING_SECONDS / 3), range(CLIENTS))
                    )
                memory.append(
                    f"{max(each.memory_info().rss for each in psutil.Process(server.pid).children(True)) / 1e6:.0f}"
                )
        finally:
            end_session(server.pid)
        load = f"{answers / SERVING_SECONDS:.0f} images/s to {CLIENTS} clients; {', '.join(memory)} MB every 20 s"
        yield ["predict", "`mlflow models serve`", alone, load]

    def history(self) -> Rows:
        workspace = Workspace()
        tracker, version = workspace.tracker, workspace.registry.find("bench")
        pages = {"runs": "/", "a run": f"/runs/{version.tags['pipeline_run']}", "models": "/models"}
        pages |= {"a model": "/models/bench", "new run": "/new/train", "new sweep": "/new/sweep"}

        chores: dict[str, Callable[[], object]] = {
            "runs list": aerodet.runs,
            "promote bench/1": partial(aerodet.promote, "bench/1"),
            "gc": aerodet.gc,
        }

        def column() -> list[str]:
            with console() as ask:
                shown = [seconds(partial(ask, path), 5) for path in pages.values()]
                shown += [seconds(partial(ask, "/models/bench/1/download"))]
                shown += [seconds(partial(ask, "/models/bench/1/promote", {"unpin": "1"}))]
            for words, call in chores.items():
                shown += [seconds(partial(command, *words.split())), seconds(call)]
            shown += [seconds(partial(command, "pull", "bench/1", "--out", self.out()))]
            shown += [seconds(partial(aerodet.pull, "bench/1", self.out()))]
            return shown

        few, params = column(), tracker.client.get_run(version.tags["pipeline_run"]).data.params
        for number in range(RUNS):
            tracker.log_params(run_id := tracker.start_run(f"run-{number}", "train"), params)
            tracker.client.set_terminated(run_id)
        for _ in range(VERSIONS):
            tracker.client.create_model_version("bench", str(version.source), version.run_id, version.tags)
        names = [(name, "console") for name in [*(f"page: {page}" for page in pages), "pull", "promote"]]
        names += [
            (words.removesuffix(" bench/1"), face) for words in [*chores, "pull"] for face in ("command", "Python")
        ]
        for name, small, large in zip(names, few, column(), strict=True):
            yield [*name, small, large]


def main() -> None:
    parts = ["chores", "push", "data_and_scores", "predict", "huge", "serve", "history", "pipelines"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    arguments = parser.parse_args()
    print(f"{hardware()}\n\n{markdown(['feature', 'interface', 'small', 'large'], [])}", end="")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(AERODET_HOME=scratch, AERODET_STORE=f"{scratch}/store")
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        bench = Bench(arguments.data.resolve(), Path(scratch))
        for part in ["run"] * (arguments.parts != ["pipelines"]) + arguments.parts:  # the others need a model
            for row in getattr(bench, part)():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
