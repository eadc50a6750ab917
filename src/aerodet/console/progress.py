"""How far a run has come, from its records in the store and its metrics in MLflow."""

from collections.abc import Iterator
from typing import NamedTuple

from aerodet.api.runs import State
from aerodet.config.experiments import Study, Sweep, Trial
from aerodet.config.request import Request
from aerodet.platform.run import Failure, PreparedData, Result, Run, Search, StudyResult
from aerodet.report.charts import LineChart
from aerodet.steps.job import Job, Scores, TrialFolder


class Step(NamedTuple):
    name: str
    state: State | str
    """Or `waiting`."""


def steps_of(run: Run, state: State, begun: bool) -> list[Step]:
    """The first step that has no outcome yet shares the run's state."""
    steps: list[Step] = []
    for name, outcome in _outcomes(run):
        current = state if begun and all(step.state != state for step in steps) else "waiting"
        steps.append(Step(name, outcome or ("finished" if state == "finished" else current)))
    return steps


def _outcomes(run: Run) -> Iterator[tuple[str, str | None]]:
    def finished(evidence: object) -> str | None:
        return "finished" if evidence else None

    if not isinstance(request := run.request, Request):
        yield "Evaluate", None
        return
    yield "Prepare the data", finished(run.get(PreparedData))
    if isinstance(request, Study):
        yield "Train the variants", finished(run.get(StudyResult))
        return
    if isinstance(request, Sweep):
        yield "Search", finished(run.get(Search))
    for job in (Job(run, config.name) for config in request.detectors):
        failed = job.get(Failure)
        yield f"Train {job.label}", "failed" if failed else finished(job.trained)
        if not failed:
            yield f"Evaluate {job.label}", finished(job.get(Scores))
    yield "Register", finished(run.get(Result))
    yield "Report", finished(run.report_key in run.store.keys(run.key))


def trials_of(run: Run) -> list[Trial]:
    """Best first."""
    if search := run.get(Search):
        return search.trials
    trials: list[Trial] = []
    while trial := TrialFolder(run, len(trials)).get(Trial):
        trials.append(trial)
    return sorted(trials, key=lambda trial: trial.rank)


def curves_of(run: Run, trials: list[Trial], most: int = 6) -> dict[str, LineChart]:
    """Of the detectors, and of the trials that are running or lead."""
    tracker = run.workspace.tracker
    children = {child.info.run_name: child for child in reversed(tracker.children(run.id))}
    leading = sorted(trials, key=lambda trial: trial.state != "running")[:most]
    names = [name for name in children if not name.startswith("trial ")] + [f"trial {each.number}" for each in leading]
    charts = {}
    for title, axis, suffix, factor in [
        ("Loss", "loss", "train/loss", 1),
        ("Accuracy", "AP50 on part of val, %", "/ap50", 100),
    ]:
        lines = {}
        for child in (children[name] for name in names if name in children):
            for key in child.data.metrics:
                if key.startswith(("train/", "val/")) and key.endswith(suffix):
                    history = tracker.client.get_metric_history(child.info.run_id, key)
                    lines[child.info.run_name] = sorted((point.step, factor * point.value) for point in history)
        if lines:
            charts[title] = LineChart.of(lines, "step", axis)
    return charts
