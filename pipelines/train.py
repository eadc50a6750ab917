from kfp import dsl

from aerodet.config.request import DEFAULT_DETECTORS
from components.evaluate import evaluate
from components.prepare import prepare
from components.register import register
from components.report import report
from components.train import train
from pipelines.tasks import step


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
    """Prepares the data, trains and evaluates each detector, registers them, and reports.

    Args:
        data: A folder, an archive, a data file or an s3:// URI, or demo for generated data.
        detectors: Names, with commas.
        epochs: Each detector's budget. Leave this or minutes at 0.
        minutes: Each detector's budget. With both at 0, the recipe chooses.
        workers: 0 is one a GPU, or one in all without any.
        recipe: fast or paper.
        settings: key=value pairs, with spaces between them.
        name: The name in the registry. The default is the data's folder.
        run_id: A run to go on with. It has its own data, detectors and settings, so the other inputs are not read.
    """
    prepared = step(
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
        trained = step(train(job=job), "Train")
        evaluated = step(evaluate(job=trained.output), "Evaluate")
    registered = step(register(jobs=dsl.Collected(evaluated.outputs["Output"])), "Register")
    return step(report(jobs=registered.output), "Report").outputs["Output"]
