"""Makes each trained detector a version, and moves the aliases that it has earned."""

from mlflow.entities.model_registry import ModelVersion

from aerodet.config.request import Request
from aerodet.evaluation.predictions import from_parquet
from aerodet.platform.registry import CHAMPION
from aerodet.platform.run import Failure, PreparedData, Result, Standing
from aerodet.steps.contest import Challenger
from aerodet.steps.job import Job, Scores, step


def register(job_keys: list[str]) -> Result:
    """A detector that failed fails the run, but only after the others are safe in the registry."""
    jobs = [Job.at(key) for key in job_keys]
    run = jobs[0].run
    with step(run, "Registering"):
        name, registry = run.require(Request).name, run.workspace.registry
        ranked = sorted((job for job in jobs if job.trained), key=lambda job: -job.require(Scores).coco500.ap)
        versions = [_register(job, name) for job in ranked]
        for job in jobs:
            if job not in ranked:
                job.require(Failure).throw()

        champion = registry.find(name)
        if registry.pinned(champion):
            run.say(f"The champion is pinned; `aerodet promote {name} --unpin` lets the next better model take over.")
        result = Result(
            run_id=run.id,
            name=name,
            generated_data=ranked[0].data.generated,
            detectors=[_standing(version) for version in versions],
            champion=_standing(champion),
            picture=ranked[0].picture_key,
        )
        run.put(result)
        run.workspace.tracker.set_status(run.id, "FINISHED")
        return result


def _standing(version: ModelVersion) -> Standing:
    return Standing.model_validate(version.tags | {"version": version.version})


def _register(job: Job, name: str) -> ModelVersion:
    registry, model, result = job.workspace.registry, job.model(), job.require(Scores).coco500
    tags = {
        "detector": job.detector,
        "protocol": result.protocol,
        "ap": repr(result.ap),
        "ap50": repr(result.ap50),
        "data_hash": job.run.require(PreparedData).hash,
        "generated_data": str(model.generated_data).lower(),
        "code_version": model.code_version,
        "config": model.plan.detector.model_dump_json(exclude_none=True),
    }
    version = registry.register(name, model, job.tracked_id, tags)

    predictions = from_parquet(job.store.read(job.predictions_key) or b"")
    challenger = Challenger(version, model, job.data, predictions, registry, job.run.say)
    for alias in (f"best-{job.detector}", CHAMPION):
        registry.contend(version, alias, challenger.beats)
    return version
