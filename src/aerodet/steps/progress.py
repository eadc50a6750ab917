"""Carries the training loop's metrics to MLflow, and its checkpoints to the store."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from aerodet.config.detectors import flatten
from aerodet.config.plan import Plan
from aerodet.platform.run import Activity
from aerodet.steps.job import TrainingFolder
from aerodet.training.trainer import Progress, Reporter

CHECKPOINTS_KEPT = 2


class StoredProgress(Reporter):
    """Sends metrics from a thread of its own, so that training does not wait for MLflow."""

    def __init__(self, folder: TrainingFolder, plan: Plan) -> None:
        self.folder = folder
        self.tracker = folder.workspace.tracker
        self._sender = ThreadPoolExecutor(1)
        self._sending: list[Future[None]] = []

        tracked = self.tracker.client.get_run(folder.tracked_id)
        # After a restart, the steps since the last checkpoint come again, and MLflow would keep both.
        self._logged_epoch = tracked.data.metrics.get("epoch", -1.0)
        if tracked.info.status != "RUNNING":
            self.tracker.set_status(folder.tracked_id, "RUNNING")
        if "recipe" not in tracked.data.params:
            settings = flatten(plan.detector) | {"recipe": plan.recipe, "budget": plan.budget}
            self.tracker.log_params(folder.tracked_id, settings)

    def metrics(self, progress: Progress, values: dict[str, float]) -> None:
        while self._sending and self._sending[0].done():
            self._sending.pop(0).result()  # a tracking error ends the attempt; it is never dropped
        self._sending.append(self._sender.submit(self.send, progress, values))

    def checkpoint(self, progress: Progress, file: Path) -> None:
        self.flush()  # the steps before a checkpoint never come again, so their metrics must be safe first
        store, key = self.folder.store, self.folder.checkpoints_key
        store.upload(f"{key}/step-{progress.step:09}.safetensors", file)
        for old in store.keys(key)[:-CHECKPOINTS_KEPT]:
            store.delete(old)

    def flush(self) -> None:
        while self._sending:
            self._sending.pop(0).result()

    def send(self, progress: Progress, values: dict[str, float]) -> None:
        if progress.epoch > self._logged_epoch:
            clock = {"epoch": progress.epoch, "train/seconds": progress.seconds}
            self.tracker.log_metrics(self.folder.tracked_id, values | clock, progress.step)


class ShownProgress(StoredProgress):
    """Also tells whoever follows the run."""

    def __init__(self, folder: TrainingFolder, plan: Plan) -> None:
        super().__init__(folder, plan)
        self._shown: dict[str, str] = {}

    def send(self, progress: Progress, values: dict[str, float]) -> None:
        super().send(progress, values)
        self._shown["epoch"] = f"{progress.epoch:.1f}"
        for key, value in values.items():
            if key == "train/loss":
                self._shown["loss"] = f"{value:.3f}"
            elif key.endswith("/ap50"):
                self._shown[f"{key.split('/')[1]} AP50"] = f"{100 * value:.1f}"
        activity = Activity(
            label=f"Training {self.folder.label}",
            done=progress.done,
            seconds_left=progress.seconds * (1 - progress.done) / progress.done,
            detail=", ".join(f"{name} {value}" for name, value in self._shown.items()),
        )
        self.folder.run.put(activity)
