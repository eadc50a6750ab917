"""What each training worker does: it connects the core's loop to the store and to MLflow."""

import tempfile
from pathlib import Path

from aerodet.config.experiments import Sweep
from aerodet.config.plan import Plan
from aerodet.config.schema import Budget, DetectorConfig
from aerodet.errors import AerodetError, DamagedError
from aerodet.inference.export import write_model
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import CARD_FILE
from aerodet.nn.detector import Detector
from aerodet.platform.run import Activity, Search
from aerodet.steps.job import Job, TrainingFolder, TrialFolder, failure_of
from aerodet.steps.progress import ShownProgress
from aerodet.training.recipe import make_plan
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer


def train_in_team(job_key: str, team: Team) -> None:
    job = Job.at(job_key)
    tracker = job.workspace.tracker  # outside the block, as only errors that every worker meets may end up there
    try:
        _train(job, team)
    except AerodetError as error:
        # It would only happen again, so it is recorded and not raised: Ray would restart the team.
        if team.leads:
            job.put(failure_of(error, job.run))
            tracker.set_status(job.tracked_id, "FAILED")


def plan_for(
    folder: TrainingFolder, config: DetectorConfig, budget: Budget, team: Team, like: Plan | None = None
) -> Plan:
    start = _start(folder, config)
    recipe, data = folder.run.training.recipe, folder.data
    return make_plan(config, recipe, budget, data, team.device, team.size, start.plan if start else None, like)


def open_trainer(folder: TrainingFolder, plan: Plan, team: Team, reporter: Reporter) -> Trainer:
    """At its newest checkpoint that is whole."""
    cache = folder.workspace.cache / "images"
    trainer = Trainer(plan, folder.data, cache, team, reporter, _start(folder, plan.detector))
    for key in reversed(team.from_leader(folder.store.keys(folder.checkpoints_key))):
        with tempfile.TemporaryDirectory() as scratch:
            folder.store.download(key, file := Path(scratch, Path(key).name))
            try:
                trainer.resume(file)
                break
            except DamagedError as error:
                team.gather(None)  # every worker has read it by now
                if team.leads:
                    folder.run.say(f"{error} {folder.label} goes back to the state before it.")
                    folder.store.delete(key)
    return trainer


def _start(folder: TrainingFolder, config: DetectorConfig) -> ModelFolder | None:
    return folder.workspace.open_model(config.train.init) if config.train.init else None


def _plan(job: Job, team: Team) -> Plan:
    request = job.run.training
    if isinstance(request, Sweep) and request.final:
        best = job.run.require(Search).best
        winner = TrialFolder(job.run, best.number).require(Plan)
        return plan_for(job, request.config_of(best), request.final, team, winner)
    config = request.detector(job.label)
    return plan_for(job, config, request.budget_of(config), team)


def _train(job: Job, team: Team) -> None:
    plan = team.from_leader(job.get(Plan) or _plan(job, team))
    if team.leads:
        job.put(plan)
    reporter = ShownProgress(job, plan) if team.leads else Reporter()
    trainer = open_trainer(job, plan, team, reporter)
    if team.leads and (progress := trainer.progress).done < 1:
        where = f"{team.size} {'GPU' if team.device.type == 'cuda' else 'CPU'} worker{'s' * (team.size > 1)}"
        job.run.say(f"{job.label}: {f'resumed at step {progress.step}, ' * (progress.step > 0)}on {where}, {plan}")

    model = trainer.fit()
    if team.leads:
        _store_model(job, model, plan, trainer.progress.epoch)


def _store_model(job: Job, model: Detector, plan: Plan, epochs: float) -> None:
    job.run.put(Activity(label=f"Exporting {job.label}"))
    start = _start(job, plan.detector)
    trained_on = (start.trained_on() if start else set()) | {sample.digest for sample in job.data.split("train")}
    with tempfile.TemporaryDirectory() as scratch:
        write_model(Path(scratch), model, plan, epochs, trained_on, job.data)
        # The card goes last, since it marks the folder as finished.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == CARD_FILE):
            job.store.upload(f"{job.model_key}/{file.name}", file)
