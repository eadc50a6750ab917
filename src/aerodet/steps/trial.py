"""One trial of a sweep or a study: its folder in the store, and its training from one rung to the next."""

import time
from collections.abc import Sequence
from functools import partial

from aerodet.config.detectors import with_settings
from aerodet.config.experiments import Study, Sweep, Trial
from aerodet.config.plan import Plan
from aerodet.errors import AerodetError
from aerodet.platform.ray.tune import OnTeam
from aerodet.platform.run import Run
from aerodet.platform.workspace import Workspace
from aerodet.steps.job import TrialFolder, failure_of
from aerodet.steps.metrics import metrics
from aerodet.steps.progress import StoredProgress
from aerodet.steps.worker import open_trainer, plan_for
from aerodet.training.growth import in_steps
from aerodet.training.team import Team
from aerodet.training.trainer import Progress, Reporter
from aerodet.training.validation import validate


def advance(run_id: str, rungs: Sequence[float], number: int, rung: int, on_team: OnTeam) -> float | None:
    """A rung that is already reached is only reported again, which gives a resumed sweep's pruner its memory back."""
    folder = TrialFolder(Run(Workspace(), run_id), number)
    trial = folder.require(Trial)
    if trial.state == "running" and len(trial.rungs) <= rung:
        on_team(partial(_train, run_id, number, rungs[rung]))
        trial = folder.require(Trial)
    return trial.rungs[rung] if rung < len(trial.rungs) else None


class _Curve(StoredProgress):
    def __init__(self, folder: TrialFolder, plan: Plan, trial: Trial) -> None:
        super().__init__(folder, plan)
        self.trial = trial

    def metrics(self, progress: Progress, values: dict[str, float]) -> None:
        super().metrics(progress, values)
        for name, value in values.items():
            if name.endswith("/ap"):
                self.trial.curve[progress.done] = value


def _train(run_id: str, number: int, until: float, team: Team) -> None:
    folder = TrialFolder(Run(Workspace(), run_id), number)
    tracker, request, trial = folder.workspace.tracker, folder.run.request, folder.require(Trial)
    try:
        plan = team.from_leader(folder.get(Plan) or _plan(folder, trial, team))
        trainer = open_trainer(folder, plan, team, _Curve(folder, plan, trial) if team.leads else Reporter())
        began = time.monotonic()
        model = trainer.fit(until)
        trial.rungs.append((trainer.watched_score or trainer.validate()).ap)
        if until == 1:
            study = request if isinstance(request, Study) else None
            split = study.table.rows[study.row_of(number)].split if study else "val"
            score = validate(model, plan, folder.data.split(split), team, study.protocol if study else None)
            trial.ap, trial.ap50 = score.ap, score.ap50
            if team.leads:
                tracker.log_metrics(folder.tracked_id, metrics([score], "test/" * (split == "test")))
        trial.seconds += time.monotonic() - began
        trainer.reporter.flush()
    except AerodetError as error:
        trial.state, trial.error = "failed", failure_of(error, folder.run).message
    if team.leads:
        folder.put(trial)


def _plan(folder: TrialFolder, trial: Trial, team: Team) -> Plan:
    """Every trial has the automatic settings and the number of steps of the run's first detector."""
    run, request = folder.run, folder.run.request
    assert isinstance(request, Sweep | Study)
    base = request.detectors[0]
    if not base.train.growth and (isinstance(request, Study) or "width" in request.space.parameters):
        base = with_settings(base, {"train.growth": []})  # networks are compared at the sizes that they have
    shared = run.get(Plan) or plan_for(folder, base, request.budget_of(base), team)
    config = request.config_of(trial)
    plan = plan_for(folder, config, shared.budget, team, shared)
    if isinstance(request, Sweep) and trial.number == 0:
        trial.params = request.space.defaults(plan.detector)  # with what the recipe chose
    plan = in_steps(plan, shared.steps)
    if team.leads:
        run.put(shared)
        folder.put(trial)
        folder.put(plan)
    return plan
