from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def train(run_id: str, data: str, detector: str) -> str:
    """Trains one detector on Ray Train, and returns its model's key in the store."""
    from aerodet.steps.train import train

    return train(run_id, data, detector)
