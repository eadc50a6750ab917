from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def register(jobs: list[str]) -> str:
    """Registers the jobs' models, moves the aliases, and returns the run's result as JSON."""
    from aerodet.steps.register import register

    return register(jobs).model_dump_json()
