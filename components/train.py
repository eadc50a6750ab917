from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def train(job: str) -> str:
    """Trains the job's detector on Ray Train, and passes the job on."""
    from aerodet.steps.train import train

    train(job)
    return job
