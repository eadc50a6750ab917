from typing import NamedTuple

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
) -> NamedTuple("Prepared", run_id=str, data=str, detectors=list[str]):  # type: ignore[valid-type]
    """Opens a run unless one is given, checks its data, and copies that into the store."""
    from aerodet.steps.prepare import open_run, prepare

    run_id = run_id or open_run(data, detectors, epochs, minutes, workers, recipe, settings, name)
    return run_id, *prepare(run_id)
