from kfp import dsl

from aerodet.data.dataset import SPLITS
from aerodet.evaluation.protocols import PROTOCOLS
from aerodet.steps.forms import UNCHANGED
from components.assess import assess
from pipelines.tasks import offer, step, with_form


@dsl.pipeline(name="aerodet-evaluate")
def evaluate_pipeline(
    model: str = "demo", data: str = "demo", split: str = UNCHANGED, protocol: str = UNCHANGED, resume_run_id: str = ""
) -> str:
    """Scores a registered model on any data, matching classes by name, and reports.

    Args:
        model: name (its champion), name@alias or name/3.
        data: A folder, an archive, a data file or an s3:// URI, or demo for generated data.
        split: The default is the data's own val, else its test, else all its images.
        protocol: The default is coco500, and the data's own.
        resume_run_id: A run to go on with. The other inputs are then not read.
    """
    return step(with_form(assess, locals()), "Evaluate", launches=True).outputs["Output"]


offer(evaluate_pipeline, split=[UNCHANGED, *SPLITS], protocol=[UNCHANGED, *PROTOCOLS])
