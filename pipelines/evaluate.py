from kfp import dsl

from components.assess import assess
from pipelines.tasks import step


@dsl.pipeline(name="aerodet-evaluate")
def evaluate_pipeline(
    model: str = "demo", data: str = "demo", split: str = "", protocol: str = "", run_id: str = ""
) -> str:
    """Scores a registered model on any data, matching classes by name, and reports.

    Args:
        model: name (its champion), name@alias or name/3.
        data: A folder, an archive, a data file or an s3:// URI, or demo for generated data.
        split: train, val or test. The default is the data's own val, else its test, else all its images.
        protocol: The default is coco500, and the data's own.
        run_id: A run to go on with. It has its own model and data, so the other inputs are not read.
    """
    task = assess(model=model, data=data, split=split, protocol=protocol, run_id=run_id)
    return step(task, "Evaluate").outputs["Output"]
