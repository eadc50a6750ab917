from kfp import dsl

from aerodet.config.request import DEFAULT_DETECTORS
from components.prepare import prepare
from pipelines.tasks import offer, step, train_and_register, with_form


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
    resume_run_id: str = "",
) -> str:
    """Prepares the data, trains and evaluates each detector, registers them, and reports. 0 or a blank is the default.

    Args:
        data: A folder, an archive, a data file or an s3:// URI, or demo for generated data.
        detectors: Names or files, with commas.
        epochs: Each detector's budget, instead of minutes.
        minutes: Each detector's budget. The default is 10.
        workers: The default is one a GPU, or one in all without any.
        recipe: fast, or paper for the published settings.
        settings: key=value pairs, with spaces between them.
        name: The name in the registry. The default is the data's.
        resume_run_id: A run to go on with. The other inputs are then not read.
    """
    prepared = step(with_form(prepare, locals()), "Prepare the data")
    return train_and_register(prepared.outputs["Output"])


offer(train_pipeline, recipe=["fast", "paper"])
