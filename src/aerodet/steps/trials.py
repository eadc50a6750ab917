"""Runs all trials of a sweep or a study, and keeps their records in the store and in MLflow."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from aerodet.config.experiments import Study, Sweep, Trial
from aerodet.config.space import Params
from aerodet.errors import AerodetError
from aerodet.platform.ray.shape import Shape
from aerodet.platform.ray.tune import PRUNING_RUNGS, run_trials
from aerodet.platform.run import Activity, Run
from aerodet.steps.job import TrialFolder
from aerodet.steps.trial import advance

STATE_TAG = "aerodet.trial"
_STATUS = {"finished": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


class Trials:
    def __init__(self, run: Run, request: Sweep | Study, propose: Callable[[Sequence[Trial]], Params]) -> None:
        self.run = run
        self.request = request
        self.propose = propose
        self.records: list[Trial] = []
        self._done_before = 0
        self._began = time.monotonic()

    def run_all(self) -> list[Trial]:
        request = self.request
        shape = Shape.fit(request.workers or 1, request.gpus, request.trials)
        self.run.say(f"{request.trials} trials of {request.budget_of(request.detectors[0])}, {shape.teams} at a time.")
        rungs = PRUNING_RUNGS if isinstance(request, Sweep) else (1.0,)
        prune = isinstance(request, Sweep) and request.prune
        run_trials(request.trials, shape, rungs, prune, self._begin, partial(advance, self.run.id, rungs), self._end)
        if ended := sum(trial.state == "running" for trial in self.records) + request.trials - len(self.records):
            raise InterruptedError(f"Ray Tune stopped with {ended} trials to go")
        if all(trial.ap is None for trial in self.records):
            raise AerodetError(f"No trial came to its end. Trial 0: {self.records[0].error}")
        return self.records

    def _begin(self, number: int) -> None:
        folder = TrialFolder(self.run, number)
        trial = folder.get(Trial) or Trial(number=number, params=self.propose(self.records))
        if trial.state == "failed":  # its cause may have passed
            trial.state, trial.error = "running", None
        self._done_before += trial.state != "running"
        folder.put(trial)
        self.records.append(trial)
        self._show()

    def _end(self, number: int, error: str | None) -> None:
        folder = TrialFolder(self.run, number)
        if self.records[number].state != "running":
            return
        self.records[number] = trial = folder.require(Trial)
        trial.error = trial.error or error
        trial.state = "failed" if trial.error else "pruned" if trial.ap is None else "finished"
        tracker = self.run.workspace.tracker
        tracker.client.set_tag(folder.tracked_id, STATE_TAG, trial.state)
        tracker.set_status(folder.tracked_id, _STATUS[trial.state])
        folder.put(trial)

        # Only the best of a sweep can still become a model.
        finished = sorted((each for each in self.records if each.state == "finished"), key=lambda each: each.rank)
        outdone = finished[1:2] if isinstance(self.request, Sweep) else []
        if trial.state != "failed" and not (isinstance(self.request, Sweep) and trial in finished[:1]):
            outdone.append(trial)
        for each in outdone:
            self.run.store.delete_folder(TrialFolder(self.run, each.number).checkpoints_key)
        outcome = trial.error or (f"AP50 {100 * trial.ap50:.1f}" if trial.ap50 is not None else "pruned")
        settings = " ".join(f"{key}={value}" for key, value in trial.params.items()) or "default settings"
        self.run.say(f"Trial {number} ({settings}): {outcome}")
        self._show()

    def _show(self) -> None:
        done, count = sum(trial.state != "running" for trial in self.records), self.request.trials
        timed = done - self._done_before
        left = (time.monotonic() - self._began) / timed * (count - done) if timed else None
        self.run.put(
            Activity(label="Running trials", done=done / count, seconds_left=left, detail=f"{done} of {count}")
        )
