"""Trains one detector on Ray Train, and leaves a model folder in the store."""

from functools import partial

from aerodet.platform.ray.cluster import ray_session
from aerodet.platform.run import Failure
from aerodet.steps.job import Job, step
from aerodet.steps.launch import launch


def train(job_key: str) -> None:
    """A detector that cannot be trained leaves its failure instead, so that the others go on."""
    job = Job.at(job_key)
    if job.trained:
        return
    job.remove(Failure)
    with step(job.run, f"Training {job.label}"):
        launch(run_train, job)


def run_train(job_key: str) -> None:
    with ray_session():
        from ray.train import TrainingFailedError

        from aerodet.platform.ray.shape import Shape
        from aerodet.platform.ray.train import run_on_team
        from aerodet.steps.worker import train_in_team

        job = Job.at(job_key)
        shape = Shape.fit(job.run.training.workers)
        # Over days, any number of machines can be lost. Only failing without getting further ends the training.
        while True:
            saved = job.store.keys(job.checkpoints_key)
            try:
                return run_on_team(partial(train_in_team, job_key), shape)
            except TrainingFailedError:
                if job.store.keys(job.checkpoints_key)[-1:] <= saved[-1:]:
                    raise
