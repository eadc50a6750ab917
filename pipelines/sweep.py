from kfp import dsl

from aerodet.assets import SPACES, names_in
from aerodet.steps.forms import UNCHANGED
from components.prepare import prepare_sweep
from components.tune import tune
from pipelines.tasks import offer, step, train_and_register, with_form


@dsl.pipeline(name="aerodet-sweep")
def sweep_pipeline(
    data: str = "demo",
    space: str = "scout",
    own_space: str = "",
    detector: str = "",
    trials: int = 0,
    search: str = UNCHANGED,
    prune: bool = True,
    epochs: int = 0,
    minutes: float = 0.0,
    final_epochs: int = 0,
    final_minutes: float = 0.0,
    workers: int = 0,
    gpus: float = 0.0,
    recipe: str = "fast",
    settings: str = "",
    name: str = "",
    resume_run_id: str = "",
) -> str:
    """Searches a space, then trains, evaluates and registers the best settings. 0 or a blank is the default.

    Args:
        data: A folder, an archive, a data file or an s3:// URI, or demo for generated data.
        space: What to vary.
        own_space: A space file's s3:// URI, or its text, instead.
        detector: A name or a file. The default is the space's.
        trials: One of them has the default settings. The default is the space's number.
        search: The default is the space's.
        prune: Stop the trials that fall behind.
        epochs: A trial's budget, instead of minutes.
        minutes: A trial's budget. The default is 2, and then the final training has 10.
        final_epochs: The final training's budget, instead of minutes.
        final_minutes: The final training's budget. Without one, the best trial's own weights are kept.
        workers: For each trial. The default is 1.
        gpus: A worker's share of a GPU, such as 0.5. The default is a whole one.
        recipe: fast, or paper for the published settings.
        settings: key=value pairs for every trial, with spaces between them.
        name: The name in the registry. The default is the data's.
        resume_run_id: A sweep to go on with. The other inputs are then not read.
    """
    prepared = step(with_form(prepare_sweep, locals()), "Prepare the data")
    searched = step(tune(jobs=prepared.outputs["Output"]), "Search", launches=True)
    return train_and_register(searched.outputs["Output"])


offer(sweep_pipeline, space=names_in(SPACES), search=[UNCHANGED, "optuna", "random", "grid"], recipe=["fast", "paper"])
