"""Makes each trained detector a version, and moves the aliases that it has earned."""

from pathlib import PurePosixPath

from mlflow.entities.model_registry import ModelVersion

from aerodet.config.request import Request
from aerodet.evaluation.predictions import from_parquet
from aerodet.platform.registry import CHAMPION
from aerodet.platform.run import Failure, Result, Run, Standing
from aerodet.steps.common import PICTURE_FILE, PREDICTIONS_FILE, Scores, load_data, load_model, step_of
from aerodet.steps.contest import Challenger


def register(run_id: str, data_key: str, names: list[str]) -> Result:
    """A detector that failed fails the run, but only after the others are safe in the registry."""
    with step_of(run_id, "Registering") as run:
        request, registry = run.require(Request), run.workspace.registry
        scores = {name: found for name in names if (found := run.detector(name).get(Scores))}
        ranked = sorted(scores, key=lambda name: -scores[name].coco500.ap)
        versions = [_register(run, request.name, data_key, name, scores[name]) for name in ranked]
        for name in names:
            if name not in scores:
                run.detector(name).require(Failure).throw()

        data, champion = load_data(run, data_key), registry.find(request.name)
        result = Result(
            run_id=run.id,
            name=request.name,
            generated_data=data.generated,
            detectors=[standing(version) for version in versions],
            champion=standing(champion),
            picture=f"{run.detector(ranked[0]).key}/{PICTURE_FILE}",
        )
        if registry.pinned(champion):
            run.say(f"The champion is pinned; `aerodet promote {request.name} --unpin` lets a better model take over.")
        run.put(result)
        run.workspace.tracker.set_status(run.id, "FINISHED")
        return result


def standing(version: ModelVersion) -> Standing:
    return Standing.model_validate(version.tags | {"version": version.version})


def _register(run: Run, name: str, data_key: str, detector: str, scores: Scores) -> ModelVersion:
    registry, folder = run.workspace.registry, run.detector(detector)
    model, result = load_model(folder), scores.coco500
    tags = {
        "detector": detector,
        "protocol": result.protocol,
        "ap": repr(result.ap),
        "ap50": repr(result.ap50),
        "data_hash": PurePosixPath(data_key).name,
        "generated_data": str(model.generated_data).lower(),
        "code_version": model.code_version,
        "config": model.plan.detector.model_dump_json(exclude_none=True),
    }
    version = registry.register(name, model, run.workspace.tracker.child(run.id, detector), tags)

    predictions = from_parquet(run.store.read(f"{folder.key}/{PREDICTIONS_FILE}") or b"")
    challenger = Challenger(version, model, load_data(run, data_key), predictions, registry, run.say)
    for alias in (f"best-{detector}", CHAMPION):
        registry.contend(version, alias, challenger.beats)
    return version
