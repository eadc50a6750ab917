from kfp import dsl

from aerodet.config.request import DEFAULT_DETECTORS
from components.evaluate import evaluate
from components.prepare import prepare
from components.register import register
from components.train import train


def _step(task: dsl.PipelineTask, title: str) -> dsl.PipelineTask:
    # Kubeflow caches by arguments, which say nothing of changed files. Steps find their own earlier work.
    return task.set_display_name(title).set_caching_options(False)


@dsl.pipeline(name="aerodet-train")
def train_pipeline(
    data: str = "demo",
    detectors: str = DEFAULT_DETECTORS,
    epochs: int = 0,
    minutes: float = 0.0,
    workers: int = 0,
    recipe: str = "fast",
    settings: str = "",
    name: str = "",
    run_id: str = "",
) -> str:
    """Prepares the data, trains and evaluates each detector, and registers them.

    Args:
        data: A VisDrone folder, or demo for generated data.
        detectors: Names, with commas.
        epochs: Each detector's budget. Leave this or minutes at 0.
        minutes: Each detector's budget. With both at 0, the recipe chooses.
        workers: 0 is one a GPU, or one in all without any.
        recipe: fast or paper.
        settings: key=value pairs, with spaces between them.
        name: The name in the registry. The default is the data's folder.
        run_id: A run to go on with. It has its own data, detectors and settings, so the other inputs are not read.
    """
    prepared = _step(
        prepare(
            data=data,
            detectors=detectors,
            epochs=epochs,
            minutes=minutes,
            workers=workers,
            recipe=recipe,
            settings=settings,
            name=name,
            run_id=run_id,
        ),
        "Prepare the data",
    )
    # A job's key is the loop's only input, because kfp.local gives the loop's item for any other task's output.
    with dsl.ParallelFor(prepared.output) as job:
        trained = _step(train(job=job), "Train")
        evaluated = _step(evaluate(job=trained.output), "Evaluate")
    return _step(register(jobs=dsl.Collected(evaluated.outputs["Output"])), "Register").output
