"""What each training worker does: it connects the core's loop to the store and to MLflow."""

import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from aerodet.config.detectors import flatten
from aerodet.config.plan import Plan
from aerodet.config.request import Request
from aerodet.errors import AerodetError
from aerodet.inference.export import write_model
from aerodet.inference.runtime import CARD_FILE
from aerodet.nn.detector import Detector
from aerodet.platform.run import Activity, Failure
from aerodet.steps.job import Job
from aerodet.training.recipe import make_plan
from aerodet.training.team import Team
from aerodet.training.trainer import Progress, Reporter, Trainer

CHECKPOINTS_KEPT = 2


def train_in_team(job_key: str, team: Team) -> None:
    job = Job.at(job_key)
    tracker = job.workspace.tracker  # outside the block, as only errors that every worker meets may end up there
    try:
        _train(job, team)
    except AerodetError as error:
        # It would only happen again, so it is recorded and not raised: Ray would restart the team.
        if team.leads:
            job.put(Failure.of(error))
            tracker.set_status(job.tracked_id, "FAILED")


def _train(job: Job, team: Team) -> None:
    request = job.run.require(Request)
    config = request.detector(job.detector)
    start = job.workspace.open_model(config.train.init) if config.train.init else None
    plan = team.from_leader(
        job.get(Plan)
        or make_plan(
            config,
            request.recipe,
            request.budget_of(config),
            job.data,
            team.device,
            team.size,
            start.plan if start else None,
        )
    )
    reporter = _JobReporter(job, plan) if team.leads else Reporter()
    trainer = Trainer(plan, job.data, job.workspace.cache / "images", team, reporter, start)

    checkpoints = team.from_leader(job.store.keys(job.checkpoints_key))
    if checkpoints:
        with tempfile.TemporaryDirectory() as scratch:
            job.store.download(checkpoints[-1], file := Path(scratch, Path(checkpoints[-1]).name))
            trainer.resume(file)
    if team.leads:
        where = f"{team.size} {'GPU' if team.device.type == 'cuda' else 'CPU'} worker{'s' * (team.size > 1)}"
        resumed = f"resumed at step {trainer.progress.step}, " if checkpoints else ""
        job.run.say(f"{job.detector}: {resumed}on {where}, {plan}")

    model = trainer.fit()
    if isinstance(reporter, _JobReporter):
        reporter.finish()
        _store_model(job, model, plan, trainer.progress.epoch, start.trained_on() if start else set())


def _store_model(job: Job, model: Detector, plan: Plan, epochs: float, seen_before: set[str]) -> None:
    job.run.put(Activity(label=f"Exporting {job.detector}"))
    trained_on = seen_before | {sample.digest for sample in job.data.split("train")}
    with tempfile.TemporaryDirectory() as scratch:
        write_model(Path(scratch), model, plan, epochs, trained_on, job.data.generated)
        # The card goes last, since it marks the folder as finished.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == CARD_FILE):
            job.store.upload(f"{job.model_key}/{file.name}", file)


class _JobReporter(Reporter):
    """Sends metrics from a thread of its own, so that training does not wait for MLflow."""

    def __init__(self, job: Job, plan: Plan) -> None:
        self.job = job
        self.tracker = job.workspace.tracker
        self._sender = ThreadPoolExecutor(1)
        self._sending: list[Future[None]] = []
        self._shown: dict[str, str] = {}

        job.put(plan)
        self.tracker.set_status(job.tracked_id, "RUNNING")
        self.tracker.log_params(job.tracked_id, flatten(plan.detector) | {"recipe": plan.recipe, "budget": plan.budget})

    def metrics(self, progress: Progress, values: dict[str, float]) -> None:
        while self._sending and self._sending[0].done():
            self._sending.pop(0).result()  # a tracking error ends the attempt; it is never dropped
        self._sending.append(self._sender.submit(self._send, progress, values))

    def checkpoint(self, progress: Progress, file: Path) -> None:
        folder = self.job.checkpoints_key
        self.job.store.upload(f"{folder}/step-{progress.step:09}.safetensors", file)
        for key in self.job.store.keys(folder)[:-CHECKPOINTS_KEPT]:
            self.job.store.delete(key)

    def finish(self) -> None:
        for sending in self._sending:
            sending.result()

    def _send(self, progress: Progress, values: dict[str, float]) -> None:
        clock = {"epoch": progress.epoch, "train/seconds": progress.seconds}
        self.tracker.log_metrics(self.job.tracked_id, values | clock, progress.step)
        self._shown["epoch"] = f"{progress.epoch:.1f}"
        for key, value in values.items():
            if key == "train/loss":
                self._shown["loss"] = f"{value:.3f}"
            elif key.endswith("/ap50"):
                self._shown[f"{key.split('/')[1]} AP50"] = f"{100 * value:.1f}"
        activity = Activity(
            label=f"Training {self.job.detector}",
            done=progress.done,
            seconds_left=progress.seconds * (1 - progress.done) / progress.done,
            detail=", ".join(f"{name} {value}" for name, value in self._shown.items()),
        )
        self.job.run.put(activity)
