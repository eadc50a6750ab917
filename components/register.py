from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def register(jobs: list[str]) -> list[str]:
    """Registers the jobs' models, moves the aliases, and passes the jobs on."""
    from aerodet.steps.register import register

    return register(jobs)
