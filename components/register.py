from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def register(run_id: str, data: str, detectors: list[str]) -> str:
    """Registers the detectors' models, moves the aliases, and returns the run's result as JSON."""
    from aerodet.steps.register import register

    return register(run_id, data, detectors).model_dump_json()
