"""Trains one detector on Ray Train, and leaves a model folder in the store."""

from functools import partial

from aerodet.config.request import Request
from aerodet.inference.runtime import CARD_FILE
from aerodet.platform.ray.cluster import local_ray
from aerodet.platform.run import Failure
from aerodet.steps.common import model_key, step_of


def train(run_id: str, data: str, detector: str) -> str:
    """Returns the model's key in the store, or nothing if this detector failed and the others should go on."""
    with step_of(run_id, f"Starting {detector}") as run:
        folder = run.detector(detector)
        if run.store.read(f"{model_key(folder)}/{CARD_FILE}") is None:
            folder.remove(Failure)
            with local_ray():
                from aerodet.platform.ray.train import run_on_team
                from aerodet.steps.worker import train_in_team

                run_on_team(partial(train_in_team, run_id, data, detector), run.require(Request).workers)
        return "" if folder.get(Failure) else model_key(folder)
