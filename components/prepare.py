from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def prepare(
    data: str,
    detectors: str,
    epochs: int,
    minutes: float,
    workers: int,
    recipe: str,
    settings: str,
    name: str,
    run_id: str,
) -> list[str]:
    """Opens a run unless one is given, copies its data into the store, and returns a job for each detector."""
    from aerodet.steps.begin import begin_from_form
    from aerodet.steps.prepare import prepare

    return prepare(run_id or begin_from_form(data, detectors, epochs, minutes, workers, recipe, settings, name))
