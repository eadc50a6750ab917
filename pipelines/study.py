from kfp import dsl

from aerodet.assets import STUDIES, names_in
from aerodet.evaluation.protocols import PROTOCOLS
from aerodet.steps.forms import UNCHANGED
from components.prepare import prepare_study
from components.tune import compare
from pipelines.tasks import offer, step, with_form


@dsl.pipeline(name="aerodet-study")
def study_pipeline(
    data: str = "demo",
    study: str = "heads",
    own_study: str = "",
    seeds: int = 3,
    epochs: int = 0,
    minutes: float = 0.0,
    workers: int = 0,
    gpus: float = 0.0,
    recipe: str = UNCHANGED,
    protocol: str = UNCHANGED,
    settings: str = "",
    resume_run_id: str = "",
) -> str:
    """Trains each variant of a table over several seeds, and compares them. 0 or a blank is the default.

    Args:
        data: A folder, an archive, a data file or an s3:// URI, or demo for generated data.
        study: The table.
        own_study: A study file's s3:// URI, or its text, instead.
        seeds: Trainings of each variant.
        epochs: Each training's budget. The default is the paper's 300.
        minutes: Each training's budget, instead of epochs.
        workers: For each training. The default is 1.
        gpus: A worker's share of a GPU, such as 0.5. The default is a whole one.
        recipe: The default is the study's.
        protocol: The default is the study's.
        settings: key=value pairs for every variant, with spaces between them.
        resume_run_id: A study to go on with. The other inputs are then not read.
    """
    prepared = step(with_form(prepare_study, locals()), "Prepare the data")
    return step(compare(run_id=prepared.outputs["Output"]), "Train the variants", launches=True).outputs["Output"]


offer(study_pipeline, study=names_in(STUDIES), recipe=[UNCHANGED, "fast", "paper"], protocol=[UNCHANGED, *PROTOCOLS])
