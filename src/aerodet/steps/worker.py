"""What each training worker does: it connects the core's loop to the store and to MLflow."""

import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from aerodet.config.detectors import flatten
from aerodet.config.plan import Plan
from aerodet.config.request import Request
from aerodet.data.dataset import Dataset
from aerodet.errors import AerodetError
from aerodet.inference.export import write_model
from aerodet.inference.runtime import CARD_FILE
from aerodet.nn.detector import Detector
from aerodet.platform.run import Activity, Failure, Run, RunFolder
from aerodet.platform.workspace import Workspace
from aerodet.steps.common import load_data, model_key
from aerodet.training.recipe import make_plan
from aerodet.training.team import Team
from aerodet.training.trainer import Progress, Reporter, Trainer

CHECKPOINTS_KEPT = 2


def train_in_team(run_id: str, data_key: str, detector: str, team: Team) -> None:
    run = Run(Workspace(), run_id)
    try:
        _train(run, load_data(run, data_key), detector, team)
    except AerodetError as error:
        # It would only happen again, so it is recorded and not raised: Ray would restart the team.
        if team.leads:
            run.detector(detector).put(Failure.of(error))
            run.workspace.tracker.set_status(run.workspace.tracker.child(run.id, detector), "FAILED")


def _train(run: Run, data: Dataset, detector: str, team: Team) -> None:
    folder, request = run.detector(detector), run.require(Request)
    config = request.detector(detector)
    plan = team.from_leader(
        folder.get(Plan) or make_plan(config, request.recipe, request.budget_of(config), data, team.device, team.size)
    )
    reporter = _RunReporter(run, plan) if team.leads else Reporter()
    trainer = Trainer(plan, data, run.workspace.cache / "images", team, reporter)

    checkpoints = team.from_leader(run.store.keys(f"{folder.key}/checkpoints"))
    if checkpoints:
        with tempfile.TemporaryDirectory() as scratch:
            run.store.download(checkpoints[-1], file := Path(scratch, Path(checkpoints[-1]).name))
            trainer.resume(file)
    if team.leads:
        where = f"{team.size} {'GPU' if team.device.type == 'cuda' else 'CPU'} worker{'s' * (team.size > 1)}"
        resumed = f"resumed at step {trainer.progress.step}, " if checkpoints else ""
        run.say(f"{detector}: {resumed}on {where}, {plan}")

    model = trainer.fit()
    if isinstance(reporter, _RunReporter):
        reporter.finish()
        run.put(Activity(label=f"Exporting {detector}"))
        _store_model(folder, model, plan, data)


def _store_model(folder: RunFolder, model: Detector, plan: Plan, data: Dataset) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_model(Path(scratch), model, plan, {sample.digest for sample in data.split("train")}, data.generated)
        # The card goes last, since it marks the folder as finished.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == CARD_FILE):
            folder.store.upload(f"{model_key(folder)}/{file.name}", file)


class _RunReporter(Reporter):
    """Sends metrics from a thread of its own, so that training does not wait for MLflow."""

    def __init__(self, run: Run, plan: Plan) -> None:
        self.run = run
        self.name = plan.detector.name
        self.folder = run.detector(self.name)
        self.tracker = run.workspace.tracker
        self.tracked_id = self.tracker.child(run.id, self.name)
        self._sender = ThreadPoolExecutor(1)
        self._sending: list[Future[None]] = []
        self._shown: dict[str, str] = {}

        self.folder.put(plan)
        self.tracker.set_status(self.tracked_id, "RUNNING")
        self.tracker.log_params(
            self.tracked_id, flatten(plan.detector) | {"recipe": plan.recipe, "budget": plan.budget}
        )

    def metrics(self, progress: Progress, values: dict[str, float]) -> None:
        while self._sending and self._sending[0].done():
            self._sending.pop(0).result()  # a tracking error ends the attempt; it is never dropped
        self._sending.append(self._sender.submit(self._send, progress, values))

    def checkpoint(self, progress: Progress, file: Path) -> None:
        folder = f"{self.folder.key}/checkpoints"
        self.run.store.upload(f"{folder}/step-{progress.step:09}.safetensors", file)
        for key in self.run.store.keys(folder)[:-CHECKPOINTS_KEPT]:
            self.run.store.delete(key)

    def finish(self) -> None:
        for sending in self._sending:
            sending.result()

    def _send(self, progress: Progress, values: dict[str, float]) -> None:
        clock = {"epoch": progress.epoch, "train/seconds": progress.seconds}
        self.tracker.log_metrics(self.tracked_id, values | clock, progress.step)
        self._shown["epoch"] = f"{progress.epoch:.1f}"
        for key, value in values.items():
            if key == "train/loss":
                self._shown["loss"] = f"{value:.3f}"
            elif key.endswith("/ap50"):
                self._shown[f"{key.split('/')[1]} AP50"] = f"{100 * value:.1f}"
        activity = Activity(
            label=f"Training {self.name}",
            done=progress.done,
            seconds_left=progress.seconds * (1 - progress.done) / progress.done,
            detail=", ".join(f"{name} {value}" for name, value in self._shown.items()),
        )
        self.run.put(activity)
