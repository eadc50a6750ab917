"""Makes each trained detector a version, and moves the aliases that it has earned."""

import tempfile
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from pydantic import BaseModel

from aerodet.platform.registry import CHAMPION, label_of
from aerodet.platform.run import PreparedData, Result, Standing
from aerodet.steps.contest import Challenger
from aerodet.steps.job import Job, Scores, step


class Incumbent(BaseModel):
    """The champion that the run found, before it registered anything."""

    version: str | None


def register(job_keys: list[str]) -> list[str]:
    """Returns the jobs again, for the report."""
    jobs = [Job.at(key) for key in job_keys]
    run = jobs[0].run
    with step(run, "Registering"):
        name, registry = run.training.name, run.workspace.registry
        if not run.get(Incumbent):
            holder = registry.holder(name, CHAMPION)
            run.put(Incumbent(version=holder and label_of(holder)))
        if ranked := by_rank(jobs):
            versions = [_register(job, name) for job in ranked]
            champion = registry.find(name)
            if registry.pinned(champion):
                run.say(f"The champion is pinned; `aerodet promote {name} --unpin` lets a better model take over.")
            result = Result(
                run_id=run.id,
                name=name,
                generated_data=ranked[0].data.generated,
                detectors=[_standing(version) for version in versions],
                champion=_standing(champion),
                picture=ranked[0].picture_key,
                report=run.report_key,
            )
            run.put(result)
    return job_keys


def by_rank(jobs: list[Job]) -> list[Job]:
    """Those that were trained, best on val first."""
    return sorted((job for job in jobs if job.trained), key=lambda job: -job.require(Scores).val[0].ap)


def challenger_of(job: Job, version: ModelVersion) -> Challenger:
    data, registry, data_hash = job.data, job.workspace.registry, job.run.require(PreparedData).hash
    return Challenger(
        version, job.model(), data.split("val"), data.classes, job.predictions(), registry, job.run.say, data_hash
    )


def _standing(version: ModelVersion) -> Standing:
    return Standing.model_validate(version.tags | {"version": version.version})


def _register(job: Job, name: str) -> ModelVersion:
    registry, model, scores = job.workspace.registry, job.model(), job.require(Scores)
    tags = {
        "detector": job.label,
        "protocol": scores.val[0].protocol,
        "ap": repr(scores.val[0].ap),
        "ap50": repr(scores.val[0].ap50),
        "confidence": repr(scores.confidence),
        "latency_ms": f"{1000 * scores.seconds_an_image:.1f}",
        "pipeline_run": job.run.id,
        "data_hash": job.run.require(PreparedData).hash,
        "predictions": job.predictions_key(),
        "generated_data": str(model.generated_data).lower(),
        "code_version": model.code_version,
        "config": model.plan.detector.model_dump_json(exclude_none=True),
    }
    with tempfile.TemporaryDirectory() as scratch:
        finished = model.copy_to(Path(scratch, "model"), confidence=scores.confidence)
        version = registry.register(name, finished, job.tracked_id, tags)

    challenger = challenger_of(job, version)
    for alias in (f"best-{job.label}", CHAMPION):
        registry.contend(version, alias, challenger.beats)
    return version
