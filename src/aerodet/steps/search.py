"""A sweep's search. The train step then goes on from its best trial."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from aerodet.config.detectors import as_written
from aerodet.config.experiments import Sweep, Trial
from aerodet.config.plan import Plan
from aerodet.config.space import Params
from aerodet.platform.ray.cluster import ray_session
from aerodet.platform.run import BEST_FILE, TRIALS_FILE, Search
from aerodet.steps.job import Job, TrialFolder, step
from aerodet.steps.launch import launch

LABEL = "Running trials"


def search(job_key: str, page: str) -> dict[str, float]:
    """Returns the best trial's figures, and the default settings'."""
    job = Job.at(job_key)
    with step(job.run, LABEL):
        if not job.run.get(Search):
            launch(run_search, job)
        job.store.download(f"{job.run.key}/{TRIALS_FILE}", Path(page))
        return _figures(job.run.require(Search))


def run_search(job_key: str) -> None:
    job = Job.at(job_key)
    run, sweep = job.run, job.run.request
    assert isinstance(sweep, Sweep)
    base = sweep.detectors[0]
    with ray_session():
        from aerodet.report.trials import render_sweep
        from aerodet.steps.trials import Trials
        from aerodet.training.search import importance, propose

        def next_params(earlier: Sequence[Trial]) -> Params:
            return propose(sweep.space, base, earlier) if earlier else sweep.space.defaults(base)

        trials = Trials(run, sweep, next_params).run_all()
    ranked = sorted(trials, key=lambda trial: trial.rank)
    config = sweep.config_of(best := ranked[0])
    run.publish(BEST_FILE, yaml.safe_dump(as_written(config), sort_keys=False).encode())
    run.publish(TRIALS_FILE, render_sweep(sweep, run.require(Plan), ranked, importance(sweep.space, trials)).encode())
    if not sweep.final:
        _hand_over(TrialFolder(run, best.number), job)
    outcome = Search(trials=ranked, best=best)
    run.workspace.tracker.log_metrics(run.id, _figures(outcome))
    run.put(outcome)


def _hand_over(winner: TrialFolder, job: Job) -> None:
    # The same training again would give the same weights, so the job starts from the trial's last checkpoint.
    last = Path(job.store.keys(winner.checkpoints_key)[-1])
    with tempfile.TemporaryDirectory() as scratch:
        job.store.download(str(last), file := Path(scratch, last.name))
        job.store.upload(f"{job.checkpoints_key}/{last.name}", file)
    job.put(winner.require(Plan))


def _figures(outcome: Search) -> dict[str, float]:
    default = next(trial for trial in outcome.trials if trial.number == 0)
    figures = {"best/ap": outcome.best.ap, "best/ap50": outcome.best.ap50, "default/ap": default.ap}
    return {name: value for name, value in figures.items() if value is not None}
