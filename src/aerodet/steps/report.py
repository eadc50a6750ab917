"""Writes a training run's report, and ends the run."""

from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from aerodet.data.summary import Summary
from aerodet.errors import UserError
from aerodet.evaluation.duel import duel
from aerodet.platform.registry import label_of
from aerodet.platform.run import REPORT_FILE, Failure, Result
from aerodet.report.entrant import Entrant
from aerodet.report.page import Comparison, render
from aerodet.steps.contest import Challenger
from aerodet.steps.job import Job, Scores, step
from aerodet.steps.metrics import headline
from aerodet.steps.register import Incumbent, by_rank, challenger_of


def report(job_keys: list[str], page: str) -> tuple[Result, dict[str, float]]:
    """Returns the best detector's figures too. One that failed fails the run here, once the others are safe."""
    jobs = [Job.at(key) for key in job_keys]
    run, ranked = jobs[0].run, by_rank(jobs)
    with step(run, "Writing the report"):
        failures = [job.require(Failure) for job in jobs if job not in ranked]
        if ranked:
            html = _render(ranked, [failure.message for failure in failures]).encode()
            run.publish(REPORT_FILE, html)
            Path(page).write_bytes(html)
        for failure in failures:
            failure.throw()
        run.workspace.tracker.set_status(run.id, "FINISHED")
        return run.require(Result), headline(ranked[0].require(Scores).val)


def compare(challenger: Challenger, holder: ModelVersion, notes: list[str]) -> Comparison | None:
    """Adds to the notes why there is none."""
    own, theirs = (f"{label_of(version)} ({version.tags['detector']})" for version in (challenger.version, holder))
    try:
        return Comparison(own, theirs, duel(*challenger.evidence(holder), len(challenger.classes)))
    except UserError as reason:
        notes.append(f"It cannot be compared with {theirs}. {reason}")
        return None


def _render(ranked: list[Job], notes: list[str]) -> str:
    run, data, registry = ranked[0].run, ranked[0].data, ranked[0].workspace.registry
    result, val = run.require(Result), data.split("val")
    entrants = []
    for job in ranked:
        scores = job.require(Scores)
        about = scores.val, job.model(), scores.seconds_an_image, scores.test
        entrants.append(Entrant(job.label, val, data.classes, job.predictions(), *about))

    best, *others = (f"{result.name}/{standing.version}" for standing in result.detectors)
    notes.append(f"It is registered as {best}. The champion is now {result.name}/{result.champion.version}.")
    comparison = None
    # Where there was no champion yet, the run's second best stands in for one.
    if holder := run.require(Incumbent).version or next(iter(others), None):
        comparison = compare(challenger_of(ranked[0], registry.find(best)), registry.find(holder), notes)
    return render(f"{result.name}: run {run.id[:8]}", "val", entrants, run.require(Summary), comparison, notes)
