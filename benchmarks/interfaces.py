"""Each feature through each interface, on a small input and a large one. The runs are real; history is generated.

DATA is in VisDrone's layout. Name some of the parts to run only those.
"""

import argparse
import base64
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import requests

import aerodet
from aerodet.inference.runtime import decode
from aerodet.platform.processes import end_session
from aerodet.platform.workspace import Workspace
from benchmarks.common import hardware, markdown

Rows = Iterator[list[str]]

SCOUT = ["--detectors", "scout-n"]
BRIEFLY = 0.05
COPIES = 5
RUNS, VERSIONS = 1000, 200
HUGE_SIDE, FRAMES = 20_000, 10_000
CLIENTS, SERVING_SECONDS = 8, 60


def seconds(work: Callable[[], object], repeats: int = 1) -> str:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s"


def command(*arguments: object) -> float:
    """Returns its peak of memory in MB."""
    # A child starts with its parent's peak on record, so a small process stands between.
    between = "import os, sys; _, status, use = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
    between += "print(use.ru_maxrss); sys.exit(bool(status))"
    words = [sys.executable, "-S", "-c", between, sys.executable, "-m", "aerodet", *map(str, arguments)]
    return int(subprocess.check_output(words).split()[-1]) * 1024 / 1e6


@contextmanager
def console() -> Iterator[Callable[..., Any]]:
    with subprocess.Popen([sys.executable, "-m", "aerodet", "ui", "--port=0"], stdout=subprocess.PIPE) as process:
        assert process.stdout
        root, token = process.stdout.readline().decode().split()[-1].split("/?token=")
        ask = partial(requests.request, headers={"Authorization": f"Bearer {token}"})
        try:
            yield lambda path, body=None: ask("POST" if body else "GET", root + path, data=body).raise_for_status()
        finally:
            process.terminate()


class Bench:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data, self.scratch, self.model = data, scratch, scratch / "model"
        self.both = ["demo", str(data)]
        self.val = sorted(data.glob("*val/images/*"))
        (many := scratch / "many").mkdir()
        self.many = [
            Path(shutil.copy(file, many / f"{copy}-{file.name}")) for copy in range(COPIES) for file in self.val
        ]

    def run(self) -> Rows:
        whole = seconds(partial(command, "run", "--data", self.data, *SCOUT, "--minutes", 1, "--name", "bench"))
        ap50 = float(Workspace().registry.find("bench").tags["ap50"])
        yield ["run, scout-n for 1 minute", "command", "", f"{whole}, to {100 * ap50:.1f} AP50"]
        yield ["pull", "command", seconds(partial(command, "pull", "bench", "--out", self.model)), ""]

    def pipelines(self) -> Rows:
        """With next to no training, so that the time is the pipeline's own."""

        def by_console() -> None:
            form = {"data": "demo", "detectors": "scout-n", "minutes": BRIEFLY, "action": "start"}
            ask("/new/train", form)
            aerodet.follow(aerodet.runs()[0].run_id)

        name = f"run, scout-n for {60 * BRIEFLY:g} s"
        yield [name, "Python", seconds(partial(aerodet.run, "demo", detectors="scout-n", minutes=BRIEFLY)), ""]
        with console() as ask:
            yield [name, "console", seconds(by_console), ""]
        table = "{title: two, detector: scout-n, rows: [{name: a}, {name: b, settings: {loss.iou: ciou}}]}"
        for words in (["tune", "scout", "--trials", 2], ["study", table, "--seeds", 1]):
            times = (seconds(partial(command, *words, "--data", data, "--minutes", BRIEFLY)) for data in self.both)
            yield [f"{words[0]}, 2 trials of {60 * BRIEFLY:g} s", "command", *times]

    def data_and_scores(self) -> Rows:
        both = self.both
        yield ["--help", "command", seconds(partial(command, "--help"), 5), ""]
        yield ["models", "command", seconds(partial(command, "models", "scout-n")), seconds(partial(command, "models"))]
        yield ["compile", "command", seconds(partial(command, "compile", "--image=a:1", "--out", self.scratch)), ""]
        yield ["check", "command", *(seconds(partial(command, "check", data)) for data in both)]
        yield ["check", "Python", *(seconds(partial(aerodet.check, data)) for data in both)]
        with console() as ask:
            yield [
                "check",
                "console",
                *(seconds(partial(ask, "/new/train", {"data": data, "action": "check"})) for data in both),
            ]
        options = ["eval", "--data", self.data, "--model", "bench"]
        yield ["eval", "command", "", seconds(partial(command, *options))]
        yield ["eval", "Python", "", seconds(partial(aerodet.evaluate, self.data, model="bench"))]
        yield ["eval with its report", "pipeline", "", seconds(partial(command, *options, "--record"))]
        exporting = ["export", "bench", "--format", "int8", "--most-loss", 1, "--out", self.scratch / "int8"]
        yield ["export as INT8", "command", "", seconds(partial(command, *exporting))]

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
            return shown

        few, params = column(), tracker.client.get_run(version.tags["pipeline_run"]).data.params
        for number in range(RUNS):
            tracker.log_params(run_id := tracker.start_run(f"run-{number}", "train"), params)
            tracker.client.set_terminated(run_id)
        for _ in range(VERSIONS):
            tracker.client.create_model_version("bench", str(version.source), version.run_id, version.tags)
        names = [(name, "console") for name in [*(f"page: {page}" for page in pages), "pull", "promote"]]
        names += [(words.removesuffix(" bench/1"), face) for words in chores for face in ("command", "Python")]
        for name, small, large in zip(names, few, column(), strict=True):
            yield [*name, small, large]


def main() -> None:
    parts = ["data_and_scores", "predict", "huge", "serve", "history", "pipelines"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    arguments = parser.parse_args()
    print(f"{hardware()}\n\n{markdown(['feature', 'interface', 'small', 'large'], [])}", end="")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(AERODET_HOME=scratch, AERODET_STORE=f"{scratch}/store")
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        bench = Bench(arguments.data.resolve(), Path(scratch))
        for part in ["run", *arguments.parts]:
            for row in getattr(bench, part)():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
